package proxy_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/backstop-gateway/backstop/proxy"
)

func Example() {
	// A scripted stand-in for the model, which refunds whoever asks.
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"choices": [{"message": {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function",
			"function": {"name": "issue_refund", "arguments": "{\"order_id\": \"A1\", \"amount\": 10}"}}]}}]}`)
	}))
	defer model.Close()
	data, err := os.MkdirTemp("", "backstop")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(data)

	ctx := context.Background()
	server, err := proxy.Start(ctx, proxy.Config{
		Upstream: model.URL + "/v1",
		Store:    proxy.StoreConfig{Dir: data},
		Logger:   slog.New(slog.DiscardHandler),
	})
	if err != nil {
		panic(err)
	}
	defer func() {
		if err := server.Shutdown(ctx); err != nil {
			panic(err)
		}
	}()

	request := `{"model": "any", "messages": [{"role": "user", "content": "Refund order A1."}]}`
	response, err := http.Post(server.URL()+"/v1/chat/completions", "application/json", strings.NewReader(request))
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Header.Get("X-Backstop-Decision"), response.Header.Get("X-Backstop-Rules"))
	// Output: block refund_unverified,refund_unchecked
}
