// Package checksum computes the checksums that HDFS reports for a file, so that a copy here can be compared with
// one there. They have no part in how Starling guards its own blocks.
package checksum

import (
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
)

// Sum is a checksum as Hadoop names and serialises it.
type Sum struct {
	Algorithm string
	Bytes     []byte
}

const (
	chunkSize = 512       // the bytes under one CRC
	readSize  = 256 << 10 // a whole number of chunks
	// leastBuffer is the first size of the buffer in which Hadoop gathers the blocks' digests.
	leastBuffer = 32
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// MD5 is HDFS's default: the MD5 of each block's MD5 of the CRC32C of each 512 bytes. It depends on the block size,
// which must be positive.
func MD5(content io.Reader, blockSize int64) (Sum, error) {
	var digests []byte
	buffer := make([]byte, readSize)
	for size := blockSize; size == blockSize; {
		var digest []byte
		var err error
		if digest, size, err = digestBlock(io.LimitReader(content, blockSize), buffer); err != nil {
			return Sum{}, err
		}
		if size > 0 {
			digests = append(digests, digest...)
		}
	}
	crc, bytesPerCRC, crcsPerBlock := "CRC32C", uint32(chunkSize), uint64(0)
	switch {
	case len(digests) == 0:
		crc, bytesPerCRC = "CRC32", 0
	case len(digests) > md5.Size:
		crcsPerBlock = uint64(blockSize+chunkSize-1) / chunkSize
	}
	// Hadoop digests its whole buffer, which grows by doubling, and not just the part in use.
	padded := make([]byte, 1<<bits.Len(uint(max(len(digests), leastBuffer)-1)))
	copy(padded, digests)
	digest := md5.Sum(padded)
	header := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, bytesPerCRC), crcsPerBlock)
	return Sum{fmt.Sprintf("MD5-of-%dMD5-of-%d%s", crcsPerBlock, bytesPerCRC, crc), append(header, digest[:]...)}, nil
}

func digestBlock(block io.Reader, buffer []byte) (digest []byte, size int64, err error) {
	hash := md5.New()
	var crcs []byte
	for err == nil {
		filled := 0
		for filled < len(buffer) && err == nil { // io.ReadFull would make a cut stream look like the end
			var n int
			n, err = block.Read(buffer[filled:])
			filled += n
		}
		for start := 0; start < filled; start += chunkSize {
			crcs = binary.BigEndian.AppendUint32(crcs, crc32.Checksum(buffer[start:min(start+chunkSize, filled)], castagnoli))
		}
		hash.Write(crcs)
		crcs, size = crcs[:0], size+int64(filled)
	}
	if !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	return hash.Sum(nil), size, nil
}

// Composite is the checksum of Hadoop's COMPOSITE_CRC mode: the CRC32C of all the bytes, whatever the block size.
func Composite(content io.Reader) (Sum, error) {
	hash := crc32.New(castagnoli)
	_, err := io.CopyBuffer(hash, content, make([]byte, readSize))
	return Sum{"COMPOSITE-CRC32C", hash.Sum(nil)}, err
}
