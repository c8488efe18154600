package transport

import (
	"errors"
	"io"
	"net"
	"testing"
)

func TestAFullListenerDropsOnlySilentConnections(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	listener := Limit(inner, 2)
	defer listener.Close()
	connect := func() (client, server net.Conn) {
		client, err := net.Dial("tcp", inner.Addr().String())
		check(err)
		server, err = listener.Accept()
		check(err)
		t.Cleanup(func() { _, _ = client.Close(), server.Close() })
		return client, server
	}
	speak := func(client, server net.Conn) {
		t.Helper()
		_, err := client.Write([]byte{1})
		check(err)
		_, err = server.Read(make([]byte, 1))
		check(err)
	}
	client, server := connect()
	speak(client, server)
	silent, _ := connect()
	speak(connect())
	if _, err := silent.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the silent connection got %v", err)
	}

	server.(*LimitedConn).Release()
	speak(connect())
	speak(client, server)

	check(listener.Close())
	if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a full listener that is closed gave %v", err)
	}
}
