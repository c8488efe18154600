package decode

import (
	"fmt"
	"math"
	"strconv"

	"github.com/starling/starling/peer/display"
)

// writable reads a value of one of Hadoop's classes, and returns it as Java prints it.
type writable func(*fields) string

var writables = map[string]writable{
	"Text":            (*fields).text,
	"NullWritable":    func(*fields) string { return "(null)" },
	"BooleanWritable": func(f *fields) string { return strconv.FormatBool(f.fixed(1) != 0) },
	"BytesWritable":   func(f *fields) string { return fmt.Sprintf("% x", f.bytes(f.fixed(4))) },
	"ByteWritable":    integer(1),
	"ShortWritable":   integer(2),
	"IntWritable":     integer(4),
	"LongWritable":    integer(8),
	"VIntWritable":    variableInteger,
	"VLongWritable":   variableInteger,
	"FloatWritable": func(f *fields) string {
		return display.JavaFloat(float64(math.Float32frombits(uint32(f.fixed(4)))), 32)
	},
	"DoubleWritable": func(f *fields) string { return display.JavaFloat(math.Float64frombits(uint64(f.fixed(8))), 64) },
}

func integer(size int64) writable {
	return func(f *fields) string { return strconv.FormatInt(f.fixed(size), 10) }
}

func variableInteger(f *fields) string { return strconv.FormatInt(f.variable(), 10) }
