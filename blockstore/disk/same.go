package disk

import "os"

// SameFile reports whether two paths of this machine lead to one file or directory.
func SameFile(a, b string) bool {
	first, errOfA := os.Stat(a)
	second, errOfB := os.Stat(b)
	return errOfA == nil && errOfB == nil && os.SameFile(first, second)
}
