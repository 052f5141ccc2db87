// Bench measures Backstop beside nginx, Portkey and LiteLLM, on loopback, against an instant scripted upstream.
// Start it with the run script beside this file.
package main

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/backstop-gateway/backstop/internal/testkit/workload"
)

const ordersInAChat = 6

func main() {
	tools := flag.String("tools", "", "the folder that holds the built backstop and the peers")
	proxies := flag.String("proxies", "nginx,backstop,backstop+redis,backstop+judge,portkey", "which to measure; litellm is another, and backstop-NAME is another build in the tools folder")
	rounds := flag.Int("rounds", 5, "how many batches each proxy gets")
	batch := flag.Int("chats", 160, "how many chats are in a batch")
	flag.Parse()
	if err := run(*tools, strings.Split(*proxies, ","), max(*rounds, 1), max(*batch, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(tools string, names []string, rounds, batch int) error {
	model := &upstream{}
	server := httptest.NewServer(model)
	defer server.Close()
	var proxies []*proxy
	for _, name := range names {
		p, err := startProxy(name, tools, server.Listener.Addr().String())
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		defer p.stop()
		proxies = append(proxies, p)
	}
	// The proxies take turns, so that a machine whose speed drifts slows them all alike. The first round only warms them up.
	for round := range rounds + 1 {
		chats := make([][]workload.Turn, batch)
		for i := range chats {
			chats[i] = workload.Chat(uint64(round*batch+i), ordersInAChat)
			chats[i][ordersInAChat].Kind = streamedText
		}
		for _, p := range proxies {
			if round <= 1 {
				p.results = map[string]result{}
			}
			if err := p.play(model, chats); err != nil {
				return err
			}
		}
	}
	report(proxies)
	return nil
}

func report(proxies []*proxy) {
	kinds := []string{workload.Text, workload.Lookup, workload.Refund, workload.Receipt, workload.Verify, streamedText}
	fmt.Printf("CPU for each request, and the median and p99 wait at %d in flight:\n\n| Proxy | %s | Memory |\n", connections, strings.Join(kinds, " | "))
	for _, p := range proxies {
		fmt.Printf("| %s |", p.name)
		for _, kind := range kinds {
			r := p.results[kind]
			fmt.Printf(" %d µs, %.1f, %.1f ms |", r.cpu.Microseconds()/int64(len(r.latencies)), r.percentile(50).Seconds()*1000, r.percentile(99).Seconds()*1000)
		}
		fmt.Printf(" %d MB |\n", p.memory()>>20)
	}
}
