package client_test

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"strings"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client/connect"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A file is written, added to and read.
func Example() {
	ctx := context.Background()
	cluster, err := connect.FromEnvironment()
	check(err)
	defer cluster.Close()

	w, err := cluster.Create(ctx, "/greeting", files.Options{Overwrite: true})
	check(err)
	defer w.Abort()
	fmt.Fprintln(w, "hello") // Close reports a failure of any write
	check(w.Close())

	w, err = cluster.Append(ctx, "/greeting")
	check(err)
	defer w.Abort()
	fmt.Fprintln(w, "world")
	check(w.Close())

	r, err := cluster.Open(ctx, "/greeting")
	check(err)
	defer r.Close()
	_, err = io.Copy(os.Stdout, r)
	check(err)
	// Output:
	// hello
	// world
}

// Whatever takes an fs.FS works on the cluster.
func ExampleClient_FS() {
	ctx := context.Background()
	cluster, err := connect.FromEnvironment()
	check(err)
	defer cluster.Close()
	check(cluster.MkdirAll(ctx, "/logs/may"))
	_, err = cluster.Put(ctx, "/logs/may/01.log", strings.NewReader("started\n"), files.Options{Overwrite: true})
	check(err)

	logs := cluster.FS(ctx, "/logs")
	names, err := fs.Glob(logs, "*/*.log")
	check(err)
	fmt.Println(names)
	_, err = fs.ReadFile(logs, "june/01.log")
	fmt.Println(errors.Is(err, fs.ErrNotExist), err)
	// Output:
	// [may/01.log]
	// true open june/01.log: no such file or directory
}

// One member of an archive is read without fetching the rest.
func ExampleFile_ReadAt() {
	ctx := context.Background()
	cluster, err := connect.FromEnvironment()
	check(err)
	defer cluster.Close()
	w, err := cluster.Create(ctx, "/book.zip", files.Options{Overwrite: true})
	check(err)
	defer w.Abort()
	packer := zip.NewWriter(w)
	member, err := packer.Create("title")
	check(err)
	fmt.Fprint(member, "Murmurations")
	check(packer.Close())
	check(w.Close())

	file, err := cluster.Open(ctx, "/book.zip")
	check(err)
	defer file.Close()
	info, err := file.Stat()
	check(err)
	archive, err := zip.NewReader(file, info.Size())
	check(err)
	title, err := fs.ReadFile(archive, "title")
	check(err)
	fmt.Println(string(title))
	// Output: Murmurations
}
