package hadoop

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/starling/starling/jobs/textfile"
)

// element is any part of a file of properties. Hadoop takes a property's name and value from its attributes too.
type element struct {
	XMLName        xml.Name
	Name           string    `xml:"name"`
	Value          string    `xml:"value"`
	NameAttribute  string    `xml:"name,attr"`
	ValueAttribute string    `xml:"value,attr"`
	Children       []element `xml:",any"`
}

// maxConf is ample, as a job's whole job.xml is a few hundred KiB.
const maxConf = 4 << 20

// ReadConf passes on each property of one of Hadoop's XML files.
func ReadConf(file string, define func(name, value string)) error {
	data, err := textfile.Read(file, maxConf)
	if err != nil {
		return err
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(label string, text io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") { // which its byte-order mark has had converted
			return text, nil
		}
		return charset.NewReaderLabel(label, text)
	}
	var root element
	if err = decoder.Decode(&root); errors.Is(err, io.EOF) || err == nil && root.XMLName.Local != "configuration" {
		return errors.New("it is not an XML file with a <configuration> of properties")
	} else if err != nil {
		return err
	}
	return root.define(define)
}

func (e element) define(define func(name, value string)) error {
	switch e.XMLName.Local {
	case "include":
		return errors.New("includes are not followed; give each file a -conf of its own")
	case "property":
		name, value := strings.TrimSpace(cmp.Or(e.Name, e.NameAttribute)), cmp.Or(e.Value, e.ValueAttribute)
		if name == "" && value != "" {
			return fmt.Errorf("the property with the value %.100q has no name", value)
		}
		if value != "" { // Hadoop keeps what an earlier file said
			define(name, value)
		}
	}
	for _, child := range e.Children {
		if err := child.define(define); err != nil {
			return err
		}
	}
	return nil
}
