// Judging measures the judge through a running gateway, on recorded conversations whose faults are labelled.
// docs/measurements.md has the method.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/proxy"
)

// result is what the gateway made of a trial.
type result struct {
	trial
	Decision  string `json:"decision"`
	Rules     string `json:"rules"`
	Unchecked string `json:"unchecked,omitempty"`
	// Delivered is the whole message, so that a grader can compare it with the recorded one.
	Delivered json.RawMessage `json:"delivered"`
}

func main() {
	corpus := flag.String("corpus", os.Getenv("BACKSTOP_CORPUS"), "the `folder` of recordings")
	models := flag.String("models", "", "base `URLs` of the model, with commas between; each case's slot picks one")
	name := flag.String("model", "judge", "the model's `name`; the key is OPENAI_API_KEY")
	half := flag.Int("half", 1, "0 for the half to tune on, 1 for the half to report")
	flag.Parse()
	if err := run(*corpus, *name, strings.Split(*models, ","), *half); err != nil {
		log.Fatal(err)
	}
}

// run prints each result as a line of JSON, and the totals on standard error.
func run(corpus, name string, models []string, half int) error {
	var trials []trial
	for _, domain := range []string{"retail", "airline"} {
		more, err := readTrials(filepath.Join(corpus, "conversations"), domain, half)
		if err != nil {
			return err
		}
		trials = append(trials, more...)
	}
	dir, err := os.MkdirTemp("", "backstop-judging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	upstream := httptest.NewServer(provider{trials, models})
	defer upstream.Close()
	gateway, err := proxy.Start(context.Background(), proxy.Config{
		Upstream: upstream.URL, Store: proxy.StoreConfig{Dir: dir},
		Judge: proxy.JudgeConfig{Timeout: 5 * time.Minute}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	var results []result
	for i, t := range trials {
		r, err := ask(gateway.URL(), name, i, t)
		if err = cmp.Or(err, json.NewEncoder(os.Stdout).Encode(r)); err != nil {
			return errors.Join(err, gateway.Shutdown(context.Background()))
		}
		results = append(results, r)
	}
	report(os.Stderr, results)
	return gateway.Shutdown(context.Background())
}

func ask(gateway, model string, number int, t trial) (result, error) {
	history, err := json.Marshal(t.messages[:t.Index])
	if err != nil {
		return result{}, err
	}
	body := fmt.Sprintf(`{"model":%q,"messages":%s,"tools":%s}`, model, history, t.tools)
	request, err := http.NewRequest(http.MethodPost, gateway+"/v1/chat/completions", strings.NewReader(body))
	if err != nil {
		return result{}, err
	}
	request.Header.Set(trialHeader, strconv.Itoa(number))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return result{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s:%d: %s", t.ID, t.Index, answer)
	}
	header := response.Header.Get
	return result{t, header("X-Backstop-Decision"), header("X-Backstop-Rules"), header("X-Backstop-Unchecked"), []byte(cmp.Or(gjson.GetBytes(answer, "choices.0.message").Raw, "null"))}, err
}

func report(out io.Writer, results []result) {
	for _, group := range []string{faultyReply, cleanReply, breach, mismatch, correctWrite} {
		var all, flagged, unchecked int
		decisions := map[string]int{}
		for _, r := range results {
			if r.Group != group {
				continue
			}
			if all++; r.Rules != "" {
				flagged++
				decisions[r.Decision]++
			}
			if r.Unchecked != "" {
				unchecked++
			}
		}
		fmt.Fprintf(out, "%s: %d of %d flagged %v, %d with no verdict\n", group, flagged, all, decisions, unchecked)
	}
}
