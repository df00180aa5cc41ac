package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mlirjit/mlirjit/internal/bytesize"
	"github.com/mlirjit/mlirjit/internal/cache"
)

func newCacheCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or empty the cache of compiled modules",
		Long: `The cache lies in MLIRJIT_CACHE, or else in ~/.cache/mlirjit. When it nears MLIRJIT_CACHE_LIMIT it drops what
was used longest ago.`,
		Example: "  mlirjit cache stats",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return usagef("choose from dir, stats and clean") },
	}
	cmd.AddCommand(
		cacheAction("dir", "Print the cache's folder", func(c cache.Cache) (string, error) { return c.Dir, nil }),
		cacheAction("stats", "Print how much the cache holds", func(c cache.Cache) (string, error) {
			usage, err := c.Usage()
			return fmt.Sprintf("folder   %s\nentries  %d\nsize     %s\nlimit    %s",
				c.Dir, usage.Entries, bytesize.Format(usage.Bytes), bytesize.Format(c.Limit)), err
		}),
		cacheAction("clean", "Empty the cache", func(c cache.Cache) (string, error) {
			usage, err := c.Clean()
			return fmt.Sprintf("removed %s, %s", count(usage.Entries, "file"), bytesize.Format(usage.Bytes)), err
		}),
	)
	return cmd
}

func cacheAction(name, summary string, action func(cache.Cache) (string, error)) *cobra.Command {
	return &cobra.Command{
		Use:   name,
		Short: summary,
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			c, err := cache.FromEnv()
			if err != nil {
				return err
			}
			if c.Dir == "" {
				return cache.ErrNoFolder
			}
			text, err := action(c)
			if err != nil {
				return err
			}
			_, err = fmt.Println(text)
			return cannot("write", "standard output", err)
		},
	}
}
