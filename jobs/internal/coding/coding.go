// Package coding turns the keys and values of typed jobs into bytes and text.
//
// Keys are encoded so that their bytes sort as the keys do, which lets the engine sort them without decoding. Values
// share most of that code, because the general encoders drop unexported fields silently and allocate for each record.
// The bytes carry no types, and are read only by the binary that wrote them.
package coding

import (
	"encoding"
	"fmt"
	"reflect"
	"time"
	"unsafe"
)

// Codec encodes one type. It is safe for concurrent use.
type Codec[T any] struct{ whole *coder }

// coder works on a pointer to a value of the type that it was made for. decode overwrites all of the value, and
// returns the bytes that follow.
type coder struct {
	encode func(dst []byte, p unsafe.Pointer) []byte
	decode func(src []byte, p unsafe.Pointer, a *Arena) []byte
	fields []field // of a struct
}

// ForKeys returns a codec whose bytes sort as the values do. A string or []byte is its own bytes.
func ForKeys[T any]() (Codec[T], error) { return newCodec[T](true) }

// ForValues returns a codec that loses nothing. An integer is an unsigned varint, as the engine's counts are.
func ForValues[T any]() (Codec[T], error) { return newCodec[T](false) }

func newCodec[T any](ordered bool) (Codec[T], error) {
	b := builder{ordered: ordered, made: map[shape]*coder{}}
	whole := b.coder(reflect.TypeFor[T](), true)
	if b.err != nil {
		return Codec[T]{}, fmt.Errorf("%v: %w", reflect.TypeFor[T](), b.err)
	}
	return Codec[T]{whole}, nil
}

// Append appends the encoding of *v. v escapes, so callers keep one variable for all records.
func (c Codec[T]) Append(dst []byte, v *T) []byte { return c.whole.encode(dst, unsafe.Pointer(v)) }

// Decode sets *v, which then shares nothing with src or with its earlier value.
func (c Codec[T]) Decode(src []byte, v *T, a *Arena) { c.whole.decode(src, unsafe.Pointer(v), a) }

// Fields returns the number of fields of a struct that is encoded field by field, and otherwise 0.
func (c Codec[T]) Fields() int { return len(c.whole.fields) }

// Prefix returns the part of src that holds the first n fields, which it decodes into *v.
func (c Codec[T]) Prefix(src []byte, n int, v *T, a *Arena) []byte {
	return src[:len(src)-len(decodeFields(c.whole.fields[:n], src, unsafe.Pointer(v), a))]
}

// chunkSize spreads one allocation over many strings, and is little for one string that is kept to hold on to.
const chunkSize = 4 << 10

// Arena is memory for decoded strings and bytes. Nothing in it is ever reused. The zero value is ready.
type Arena struct {
	free     []byte
	inverted []byte
}

func (a *Arena) take(n int) []byte {
	if n > chunkSize/4 {
		return make([]byte, n)
	}
	if n > len(a.free) {
		a.free = make([]byte, chunkSize)
	}
	taken := a.free[:n:n]
	a.free = a.free[n:]
	return taken
}

// shape is a type in a place. The last thing in a record needs no mark for its end.
type shape struct {
	reflect.Type
	last bool
}

type builder struct {
	ordered bool
	made    map[shape]*coder // entered before they are complete, for types that contain themselves
	err     error
}

func (b *builder) coder(t reflect.Type, last bool) *coder {
	c := b.made[shape{t, last}]
	if c == nil {
		c = new(coder)
		b.made[shape{t, last}] = c
		*c = b.build(t, last)
	}
	return c
}

func (b *builder) build(t reflect.Type, last bool) coder {
	if b.ordered && t == reflect.TypeFor[time.Time]() {
		return instant
	} else if hasOwn[marshaler](t) {
		return marshalled(t, last)
	}
	switch t.Kind() {
	case reflect.Bool, reflect.Uint8:
		return octet
	case reflect.Int:
		return integer[int](b.ordered)
	case reflect.Int8:
		return integer[int8](b.ordered)
	case reflect.Int16:
		return integer[int16](b.ordered)
	case reflect.Int32:
		return integer[int32](b.ordered)
	case reflect.Int64:
		return integer[int64](b.ordered)
	case reflect.Uint:
		return integer[uint](b.ordered)
	case reflect.Uint16:
		return integer[uint16](b.ordered)
	case reflect.Uint32:
		return integer[uint32](b.ordered)
	case reflect.Uint64:
		return integer[uint64](b.ordered)
	case reflect.Float32:
		return float[float32](b.ordered)
	case reflect.Float64:
		return float[float64](b.ordered)
	case reflect.String:
		return text(last)
	case reflect.Struct:
		return b.structure(t, last)
	case reflect.Array:
		return b.array(t)
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return octets(last)
		}
		return b.slice(t)
	case reflect.Pointer:
		return b.pointer(t)
	case reflect.Map:
		if !b.ordered {
			return b.mapping(t)
		}
		b.err = fmt.Errorf("a %v has no order, and cannot be in a key", t)
	default:
		b.err = fmt.Errorf("a %v cannot be encoded", t)
	}
	return coder{}
}

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// hasOwn reports whether a type has an interface's methods. It is false for a struct that may only have those of a
// field that it embeds, since they would leave out its other fields.
func hasOwn[Methods any](t reflect.Type) bool {
	has := func(t reflect.Type) bool {
		return t.Implements(reflect.TypeFor[Methods]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
	}
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Anonymous && has(f.Type) {
				return false
			}
		}
	}
	return t.Kind() != reflect.Pointer && t.Kind() != reflect.Interface && has(t)
}

// marshalled panics with the errors of a type's own methods, which fails the task.
func marshalled(t reflect.Type, last bool) coder {
	return coder{
		encode: func(dst []byte, p unsafe.Pointer) []byte {
			data, err := reflect.NewAt(t, p).Interface().(marshaler).MarshalBinary()
			if err != nil {
				panic(fmt.Errorf("encode a %v: %w", t, err))
			}
			return appendBytes(dst, data, last)
		},
		decode: func(src []byte, p unsafe.Pointer, a *Arena) []byte {
			data, rest := cutBytes(src, last, a)
			v := reflect.NewAt(t, p)
			v.Elem().SetZero()
			if err := v.Interface().(marshaler).UnmarshalBinary(data); err != nil {
				panic(fmt.Errorf("decode a %v: %w", t, err))
			}
			return rest
		},
	}
}
