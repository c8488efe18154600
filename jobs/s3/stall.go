package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// impatient gives up a request once the server has neither taken nor sent a byte for a while, with an error that the SDK
// retries. The SDK's own read timeout would also end an upload that is slow and getting on.
type impatient struct {
	client aws.HTTPClient
	stall  time.Duration
}

type silence time.Duration

func (s silence) Error() string {
	return fmt.Sprint("the server has said nothing for ", time.Duration(s))
}
func (silence) Unwrap() error { return os.ErrDeadlineExceeded }

func (c impatient) Do(request *http.Request) (*http.Response, error) {
	ctx, hangUp := context.WithCancelCause(request.Context())
	w := &watchdog{ctx: ctx, stall: c.stall, hangUp: hangUp}
	sending := w.start()
	defer sending.Stop()
	if request = request.WithContext(ctx); request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{request.Body, func() { sending.Reset(c.stall) }}
	}
	response, err := c.client.Do(request)
	if err != nil {
		if unreached, ok := errors.AsType[*url.Error](err); ok {
			unreached.Err = w.explain(unreached.Err)
		}
		hangUp(nil)
		return response, err
	}
	response.Body = receivedBody{response.Body, w}
	return response, nil
}

// watchdog can end one request.
type watchdog struct {
	ctx    context.Context
	hangUp context.CancelCauseFunc
	stall  time.Duration
}

func (w *watchdog) start() *time.Timer {
	return time.AfterFunc(w.stall, func() { w.hangUp(silence(w.stall)) })
}

// explain is for HTTP/2, which does not pass on why a context has ended.
func (w *watchdog) explain(err error) error {
	if cause, ok := errors.AsType[silence](context.Cause(w.ctx)); ok && err != nil && !errors.Is(err, io.EOF) {
		return cause
	}
	return err
}

type sentBody struct {
	io.ReadCloser
	taken func()
}

func (b sentBody) Read(p []byte) (int, error) {
	b.taken()
	return b.ReadCloser.Read(p)
}

// receivedBody does not count the time between reads against the server.
type receivedBody struct {
	io.ReadCloser
	watchdog *watchdog
}

func (b receivedBody) Read(p []byte) (int, error) {
	defer b.watchdog.start().Stop()
	n, err := b.ReadCloser.Read(p)
	return n, b.watchdog.explain(err)
}

func (b receivedBody) Close() error {
	defer b.watchdog.hangUp(nil)
	return b.ReadCloser.Close()
}
