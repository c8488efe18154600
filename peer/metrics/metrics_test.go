package metrics_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/starling/starling/peer/metrics"
)

func TestAFifthScrapeAtOnceIsRefused(t *testing.T) {
	reading, finish := make(chan struct{}), make(chan struct{})
	handler := metrics.New(func(context.Context) (metrics.Figures, error) {
		select {
		case reading <- struct{}{}:
			<-finish
		case <-finish:
		}
		return metrics.Figures{}, errors.New("there is no peer")
	})
	scrape := func() *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return reply
	}
	var scrapes sync.WaitGroup
	for range 4 {
		scrapes.Go(func() { scrape() })
		<-reading
	}
	fifth := make(chan *httptest.ResponseRecorder, 1)
	scrapes.Go(func() { fifth <- scrape() })
	select {
	case <-reading:
		t.Error("it was let in")
	case reply := <-fifth:
		if reply.Code != http.StatusServiceUnavailable || !strings.Contains(reply.Body.String(), "(4)") {
			t.Errorf("it got %d %.200s", reply.Code, reply.Body)
		}
	}
	close(finish)
	scrapes.Wait()
	if reply := scrape(); reply.Code != http.StatusOK {
		t.Errorf("a later one got %d %.200s", reply.Code, reply.Body)
	}
}
