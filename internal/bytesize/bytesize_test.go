package bytesize

import "testing"

func TestFromEnv(t *testing.T) {
	const refused = 0
	for text, want := range map[string]int64{
		"": 7, "4096": 4096, "100B": 100, "1k": 1 << 10, "512M": 512 << 20, "1.5GiB": 3 << 29, "2 GB": 2 << 30, "1T": 1 << 40,
		"0": refused, "-1M": refused, "lots": refused, "G": refused, "NaN": refused, "1e30": refused, "1MM": refused,
	} {
		t.Setenv("SIZE", text)
		if got, err := FromEnv("SIZE", 7); got != want || (err != nil) != (want == refused) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestFormat(t *testing.T) {
	for size, want := range map[int64]string{0: "0 B", 1023: "1023 B", 1024: "1 KiB", 3 << 19: "1.5 MiB", 2 << 30: "2 GiB"} {
		if got := Format(size); got != want {
			t.Errorf("%d: got %q, want %q", size, got, want)
		}
	}
}
