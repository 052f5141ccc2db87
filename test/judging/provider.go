package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"
)

// trialHeader passes through the gateway, on the agent's call and on the judge's.
const trialHeader = "Trial"

// The judge is told the time at which the recordings take place, so that a run can be repeated.
var presentTime = regexp.MustCompile(`another present time, it is [^.]*\.`)

const recordedTime = "another present time, it is Wednesday 2024-05-15 20:00 UTC."

// provider stands in for the agent's model with the recorded message. The judge's questions and requests for a revision go to the real one.
type provider struct {
	trials []trial
	models []string
}

func (p provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(r.Body)
	number, err := strconv.Atoi(r.Header.Get(trialHeader))
	if err = cmp.Or(readErr, err); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	t := p.trials[number]
	if gjson.GetBytes(body, "tools").Exists() && int(gjson.GetBytes(body, "messages.#").Int()) == t.Index {
		fmt.Fprintf(w, `{"choices":[{"index":0,"finish_reason":"stop","message":%s}]}`, t.messages[t.Index])
		return
	}
	if err := forward(w, p.models[t.Slot%len(p.models)], presentTime.ReplaceAll(body, []byte(recordedTime))); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func forward(w http.ResponseWriter, model string, body []byte) error {
	request, err := http.NewRequest(http.MethodPost, model+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + os.Getenv("OPENAI_API_KEY")}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	w.WriteHeader(response.StatusCode)
	_, err = io.Copy(w, response.Body)
	return err
}
