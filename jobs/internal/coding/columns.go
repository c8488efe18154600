package coding

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"unsafe"
)

// printer appends the value at p, which is of the type that it was made for.
type printer func(dst []byte, p unsafe.Pointer) []byte

// Columns returns a function that appends *v as text, with a tab after each column. A struct has a column for each
// field, so struct{} has none.
func Columns[T any]() func(dst []byte, v *T) []byte {
	all := columns(reflect.TypeFor[T](), 0)
	return func(dst []byte, v *T) []byte {
		for _, c := range all {
			dst = append(c.write(dst, unsafe.Add(unsafe.Pointer(v), c.offset)), '\t')
		}
		return dst
	}
}

type placedPrinter struct {
	offset uintptr
	write  printer
}

func columns(t reflect.Type, offset uintptr) (all []placedPrinter) {
	if t.Kind() != reflect.Struct || ownText(t) != nil {
		return []placedPrinter{{offset, column(t, true)}}
	}
	for f := range t.Fields() {
		all = append(all, columns(f.Type, offset+f.Offset)...)
	}
	return all
}

var scalarPrinters = map[reflect.Kind]printer{
	reflect.Int: appendInt[int], reflect.Int8: appendInt[int8], reflect.Int16: appendInt[int16],
	reflect.Int32: appendInt[int32], reflect.Int64: appendInt[int64],
	reflect.Uint: appendUint[uint], reflect.Uint8: appendUint[uint8], reflect.Uint16: appendUint[uint16],
	reflect.Uint32: appendUint[uint32], reflect.Uint64: appendUint[uint64],
	reflect.Float32: appendFloat[float32], reflect.Float64: appendFloat[float64],
	reflect.Bool:   func(dst []byte, p unsafe.Pointer) []byte { return strconv.AppendBool(dst, *(*bool)(p)) },
	reflect.String: func(dst []byte, p unsafe.Pointer) []byte { return append(dst, *(*string)(p)...) },
}

// column opens one list or pointer if outer is set, and leaves anything deeper to package fmt.
func column(t reflect.Type, outer bool) printer {
	if write := ownText(t); write != nil {
		return write
	}
	switch kind := t.Kind(); {
	case scalarPrinters[kind] != nil:
		return scalarPrinters[kind]
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return func(dst []byte, p unsafe.Pointer) []byte { return append(dst, *(*[]byte)(p)...) }
	case outer && kind == reflect.Slice:
		return list(t.Elem(), elements)
	case outer && kind == reflect.Array:
		length := t.Len()
		return list(t.Elem(), func(p unsafe.Pointer) (unsafe.Pointer, int) { return p, length })
	case outer && kind == reflect.Pointer:
		write := column(t.Elem(), false)
		return func(dst []byte, p unsafe.Pointer) []byte {
			if p = *(*unsafe.Pointer)(p); p == nil {
				return dst
			}
			return write(dst, p)
		}
	}
	return func(dst []byte, p unsafe.Pointer) []byte {
		return fmt.Append(dst, reflect.NewAt(t, p).Elem().Interface())
	}
}

func list(element reflect.Type, open func(unsafe.Pointer) (first unsafe.Pointer, length int)) printer {
	write, size := column(element, false), int(element.Size())
	return func(dst []byte, p unsafe.Pointer) []byte {
		first, length := open(p)
		for i := range length {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = write(dst, unsafe.Add(first, i*size))
		}
		return dst
	}
}

func appendInt[T int | int8 | int16 | int32 | int64](dst []byte, p unsafe.Pointer) []byte {
	return strconv.AppendInt(dst, int64(*(*T)(p)), 10)
}

func appendUint[T uint | uint8 | uint16 | uint32 | uint64](dst []byte, p unsafe.Pointer) []byte {
	return strconv.AppendUint(dst, uint64(*(*T)(p)), 10)
}

// appendFloat uses an exponent where JSON does.
func appendFloat[T float32 | float64](dst []byte, p unsafe.Pointer) []byte {
	f, format := *(*T)(p), byte('f')
	if size := math.Abs(float64(f)); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, float64(f), format, -1, 8*int(unsafe.Sizeof(f)))
}

// ownText returns nil for a type that does not print itself.
func ownText(t reflect.Type) printer {
	switch {
	case hasOwn[encoding.TextMarshaler](t):
		return func(dst []byte, p unsafe.Pointer) []byte {
			text, err := reflect.NewAt(t, p).Interface().(encoding.TextMarshaler).MarshalText()
			if err != nil {
				panic(fmt.Errorf("write a %v: %w", t, err))
			}
			return append(dst, text...)
		}
	case hasOwn[fmt.Stringer](t):
		return func(dst []byte, p unsafe.Pointer) []byte {
			return append(dst, reflect.NewAt(t, p).Interface().(fmt.Stringer).String()...)
		}
	}
	return nil
}
