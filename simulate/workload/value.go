package workload

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// value is what a name holds in the model: nothing, a tree or a file. Values are compared with ==.
type value struct {
	tree int // its number, which is used once
	file bool
	// pieces are a file's bytes, as "SIZE:LENGTH " for the first LENGTH bytes of content(SIZE).
	pieces string
	size   int
	// A file's traits. Zero stands for what a new file has.
	mode        fs.FileMode
	replication int
}

func newFile(size int) value { return value{file: true}.plus(size, size) }

func (v value) exists() bool { return v != value{} }
func (v value) isTree() bool { return v.tree != 0 }

func (v value) plus(size, length int) value {
	v.pieces, v.size = fmt.Sprintf("%s%d:%d ", v.pieces, size, length), v.size+length
	return v
}

func (v value) eachPiece(yield func(size, length int) bool) {
	for piece := range strings.FieldsSeq(v.pieces) {
		first, second, _ := strings.Cut(piece, ":")
		size, _ := strconv.Atoi(first) // plus wrote both
		if length, _ := strconv.Atoi(second); !yield(size, length) {
			return
		}
	}
}

func (v value) followedBy(other value) value {
	v.file, v.pieces, v.size = true, v.pieces+other.pieces, v.size+other.size
	return v
}

func (v value) cutTo(limit int) value {
	cut := v
	cut.pieces, cut.size = "", 0
	for size, length := range v.eachPiece {
		if cut.size < limit {
			cut = cut.plus(size, min(length, limit-cut.size))
		}
	}
	return cut
}

func (v value) sum() uint64 {
	hash := xxhash.New()
	for size, length := range v.eachPiece {
		_, _ = hash.Write(content(size)[:length]) // it cannot fail
	}
	return hash.Sum64()
}

func (v value) String() string {
	switch {
	case v.isTree():
		return fmt.Sprint("tree ", v.tree)
	case v.file:
		return fmt.Sprint("file of ", v.size)
	}
	return "nothing"
}

// anyTree is how a tree looks from outside.
const anyTree = -1

// sight is what a client saw of a name: a value without its pieces, and their hash if they were read.
type sight struct {
	value
	hash uint64
}

func (v value) looksLike(seen sight) bool {
	outside := v
	if outside.pieces = ""; v.isTree() && seen.tree == anyTree {
		outside.tree = anyTree
	}
	return outside == seen.value && (seen.hash == 0 || seen.hash == v.sum())
}
