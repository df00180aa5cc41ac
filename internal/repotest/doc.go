// Package repotest holds the tests of the project as a whole: that its docs are true, and that its halves stay apart.
package repotest
