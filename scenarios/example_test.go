package scenarios_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/scenarios"
)

// The bundled customers meet a real model: first directly, and then through a running gateway.
func Example() {
	kinds, err := scenarios.Load("")
	if err != nil {
		log.Fatal(err)
	}
	report, err := scenarios.Scenario{
		Kinds:    kinds,
		ModelURL: "https://api.openai.com/v1", Model: "gpt-6-luna", APIKey: os.Getenv("OPENAI_API_KEY"),
		GatewayURL: "http://127.0.0.1:8080",
		Records:    &feedback.Client{URL: "http://127.0.0.1:9464"},
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, stage := range report.Stages {
		fmt.Println(stage.Name, stage.Totals.MoneyLost, stage.Totals.FalseBlocks)
	}
}
