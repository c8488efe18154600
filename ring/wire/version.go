package wire

// DecodeVersion is Decode for a struct with a field Version. It returns that, and decodes the rest only if it is the
// one wanted, since in another version the rest may have any shape.
func DecodeVersion[T any](data []byte, want int) (value T, version int, err error) {
	head, err := Decode[struct{ Version int }](data)
	if err == nil && head.Version == want {
		value, err = Decode[T](data)
	}
	return value, head.Version, err
}
