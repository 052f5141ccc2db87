// Bench measures Backstop beside nginx, Portkey and LiteLLM, on loopback, against an instant scripted upstream.
// Start it with the run script beside this file.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

const roundLength = time.Second

type options struct {
	tools   string
	proxies []string
	rounds  int
	streams int
}

func main() {
	var o options
	flag.StringVar(&o.tools, "tools", "", "the folder that holds the built backstop and the peers")
	proxies := flag.String("proxies", "nginx,backstop,portkey,litellm", "which to measure; backstop-NAME is another build in the tools folder")
	flag.IntVar(&o.rounds, "rounds", 15, "how many turns of one second each proxy gets, for each measurement")
	flag.IntVar(&o.streams, "streams", 5000, "slow streams to hold open in Backstop at once, or 0")
	flag.Parse()
	o.proxies, o.rounds = strings.Split(*proxies, ","), max(o.rounds, 1)
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	model, err := startUpstream()
	if err != nil {
		return err
	}
	refunds, streams := newWork("Refund call", false), newWork("Streamed text", true)
	fmt.Printf("Requests average %.1f KB.\n", refunds.averageSize()/1000)
	if err := compare(o, model, refunds, streams); err != nil {
		return err
	}
	if o.streams > 0 && slices.Contains(o.proxies, "backstop") {
		return holdStreams(o, model, streams)
	}
	return nil
}

func compare(o options, model *upstream, refunds, streams work) error {
	var proxies []*proxy
	for _, name := range o.proxies {
		p, err := startProxy(name, o.tools, model.address)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		defer p.stop()
		proxies = append(proxies, p)
	}

	// The first of these is the upstream with no proxy before it.
	steady := []*proxy{{name: "none", target: target{address: model.address}}}
	fmt.Println("\n| Work | Proxy | CPU per request | Requests a second | p50 | p99 | Memory |\n|---|---|---|---|---|---|---|")
	for _, w := range []work{refunds, streams} {
		results, err := inTurns(o, proxies, w, saturate)
		if err != nil {
			return err
		}
		for i, r := range results {
			p := proxies[i]
			fmt.Printf("| %s | %s | %d µs | %.0f | %s | %s | %d MB |\n", w.name, p.name, r.cpuEach(), r.rate(), ms(r.percentile(50)), ms(r.percentile(99)), p.memory()>>20)
			if w.name == refunds.name && r.rate() >= steadyRate*1.2 {
				steady = append(steady, p)
			}
		}
	}

	results, err := inTurns(o, steady, refunds, paced)
	if err != nil {
		return err
	}
	fmt.Printf("\nAt %d refund calls a second:\n\n| Proxy | p50 | p99 | Added p99 | CPU per request | Memory |\n|---|---|---|---|---|---|\n", steadyRate)
	for i, r := range results {
		fmt.Printf("| %s | %s | %s | %s | %d µs | %d MB |\n",
			steady[i].name, ms(r.percentile(50)), ms(r.percentile(99)), ms(r.percentile(99)-results[0].percentile(99)), r.cpuEach(), steady[i].memory()>>20)
	}
	return nil
}

// inTurns gives each proxy many short rounds, so that a machine whose speed drifts slows them all alike.
// The first round only warms them up.
func inTurns(o options, proxies []*proxy, w work, load func(*sender, time.Duration)) ([]result, error) {
	results, senders := make([]result, len(proxies)), make([]*sender, len(proxies))
	for i, p := range proxies {
		senders[i] = newSender(p.target, w)
		defer senders[i].client.CloseIdleConnections()
	}
	for round := range o.rounds + 1 {
		for i, p := range proxies {
			cpu, started := p.cpu(), time.Now()
			load(senders[i], roundLength)
			latencies, err := senders[i].take()
			if err != nil {
				return nil, fmt.Errorf("%s: %w\n%s", p.name, err, p.log())
			} else if round > 0 {
				results[i].add(latencies, time.Since(started), p.cpu()-cpu)
			}
		}
	}
	return results, nil
}

func holdStreams(o options, model *upstream, w work) error {
	p, err := startProxy("backstop", o.tools, model.address)
	if err != nil {
		return err
	}
	defer p.stop()
	idle, held := p.memory(), int64(0)
	completed := concurrently(p.target, w, o.streams, model.pause(o.streams, func() { held = p.memory() }))
	fmt.Printf("\n%d of %d slow streams completed. While all were open, each took %.0f KB beyond its request's body.\n",
		completed, o.streams, (float64(held-idle)/float64(o.streams)-w.averageSize())/1000)
	return nil
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
