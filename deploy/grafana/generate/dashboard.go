package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

const (
	percent = "percentunit"
	count   = "short"
	seconds = "s"
)

// builder makes the classic JSON model, which any Grafana can import or provision from a file.
type builder = dashboard.DashboardBuilder //nolint:staticcheck // the v2 schema needs a recent Grafana

func newDashboard() *builder {
	board := dashboard.NewDashboardBuilder("Backstop") //nolint:staticcheck // see builder
	board.Uid("backstop").Tags([]string{"backstop"}).
		Time("now-15m", "now").Refresh("10s").Timezone("browser").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(consoleLink("Console", "")).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(dashboard.NewQueryVariableBuilder("agent").Label("Agent").Datasource(datasource).
			Query(dashboard.StringOrMap{String: new("label_values(backstop_completions_total, agent)")}).
			Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Multi(true).IncludeAll(true).AllValue(".*")).
		WithVariable(dashboard.NewTextBoxVariableBuilder("console").Label("Console").
			DefaultValue(dashboard.StringOrMap{String: new("http://127.0.0.1:9464")}))
	addHeadline(board)
	addIntercepts(board)
	addMoney(board)
	addLatency(board)
	addJudge(board)
	addOperations(board)
	return board
}

func addHeadline(board *builder) {
	w := fiveMinutes
	board.WithRow(dashboard.NewRowBuilder("The last five minutes")).
		WithPanel(number("Intercept rate", "Completions that were blocked, repaired, handed off or redacted.", percent, w.interceptRate("", "enforce"))).
		WithPanel(number("Shadow rate", "What replicas in shadow mode would have intercepted.", percent, w.interceptRate("", "shadow"))).
		WithPanel(number("Completions", "Completions that reached a decision.", count, sum("", w.increase(ofAgent("backstop_completions_total")))).Decimals(0)).
		WithPanel(number("Repair success", "Of the completions asked for again, those that then passed. Needs --repair.", percent,
			w.shareOf("", "backstop_repairs_total", `outcome="repaired"`))).
		WithPanel(number("Refusal rate", "Of the replies judged, those that decline.", percent, w.shareOf("", "backstop_judged_replies_total", `refused="true"`))).
		WithPanel(number("Gateway p99", "The gateway's own time, without the model's and the judge's. All agents.", seconds, w.latency("gateway", 0.99)))
}

func addIntercepts(board *builder) {
	bothModes := func(legend, by string, rate func(by, mode string) string) []line {
		return []line{{legend, rate(by, "enforce")}, {legend + " (shadow)", rate(by, "shadow")}}
	}
	const ofCompletions = "Violations as a share of completions, without rules that only monitor. One completion may break several rules."
	board.WithRow(dashboard.NewRowBuilder("Intercepts")).
		WithPanel(graph("Intercept rate", "Completions that were not allowed as they came.", percent, bothModes("all", "", step.interceptRate)...).Span(12)).
		WithPanel(graph("By rule", ofCompletions, percent, bothModes("{{rule}}", "rule", violationRate)...).DataLinks(toConsole("rule")).Span(12)).
		WithPanel(graph("By agent", "Each agent's own intercept rate.", percent, bothModes("{{agent}}", "agent", step.interceptRate)...).DataLinks(toConsole("agent"))).
		WithPanel(graph("By source", ofCompletions, percent, bothModes("{{source}}", "source", violationRate)...)).
		WithPanel(graph("Decisions a minute", "Shadow mode counts the decision that enforcement would make.", count,
			bothModes("{{decision}}", "decision", func(by, mode string) string { return perMinute(by, step.completions(mode)) })...)).
		WithPanel(graph("Repair success", "Of the completions asked for again, those that then passed. Needs --repair.", percent,
			line{"{{agent}}", step.shareOf("agent", "backstop_repairs_total", `outcome="repaired"`)}).Span(12)).
		WithPanel(graph("Refusal rate", "Replies that decline. A rise after a new lesson may mean that the agent has grown too careful.", percent,
			line{"{{agent}}", step.shareOf("agent", "backstop_judged_replies_total", `refused="true"`)}).Span(12))
}

func addMoney(board *builder) {
	money := func(outcome string) line {
		return line{"{{currency}}", perMinute("currency", inMode("enforce", step.increase(`backstop_money_total{outcome="`+outcome+`"}`)))}
	}
	board.WithRow(dashboard.NewRowBuilder("Money, all agents")).
		WithPanel(graph("Money delivered a minute", "Pay-outs that reached an agent, by currency.", count, money("delivered")).Span(12)).
		WithPanel(graph("Money stopped a minute", "Pay-outs that were stopped, by currency. A repeated attempt counts once.", count, money("stopped")).Span(12))
}

func addLatency(board *builder) {
	quantiles := func(stage string) []line {
		return []line{{"p50", step.latency(stage, 0.5)}, {"p95", step.latency(stage, 0.95)}, {"p99", step.latency(stage, 0.99)}}
	}
	board.WithRow(dashboard.NewRowBuilder("Latency, all agents")).
		WithPanel(graph("Gateway", "Reading, the rules and storing penalties.", seconds, quantiles("gateway")...)).
		WithPanel(graph("Model", "Waiting for the upstream, repairs included.", seconds, quantiles("model")...)).
		WithPanel(graph("Judge", "One call, when the verdict wasn't cached.", seconds, quantiles("judge")...))
}

func addJudge(board *builder) {
	tokens := func(metric string) string { return "sum by (direction) (rate(" + metric + "[$__rate_interval]))" }
	judged, generated := tokens("backstop_judge_tokens_total"), tokens("backstop_model_tokens_total")
	board.WithRow(dashboard.NewRowBuilder("Judge")).
		WithPanel(graph("Judge calls and errors a minute", "Every outcome but ok, cached and canceled is a failure. All agents.", count,
			line{"{{outcome}}", "60 * sum by (outcome) (rate(backstop_judge_calls_total[$__rate_interval]))"}).Span(12)).
		WithPanel(graph("Judge tokens a minute", "As the judge's provider reports them. All agents.", count,
			line{"{{direction}}", "60 * " + judged}).Span(12)).
		WithPanel(graph("Judge's share of tokens", "Of the judge's and the agents' together. Too high if agents stream Chat Completions without include_usage. All agents.", percent,
			line{"{{direction}}", judged + "\n/ (" + judged + " + " + generated + ")"}).Span(12)).
		WithPanel(graph("Unjudged replies a minute", "Replies delivered without the judge's verdict.", count,
			line{"{{reason}}", perMinute("reason", step.increase(ofAgent("backstop_unchecked_total")))}).Span(12))
}

func addOperations(board *builder) {
	board.WithRow(dashboard.NewRowBuilder("Replicas")).
		WithPanel(graph("Policy version by replica", "One band for each replica and version. After a change, every replica should show the same version.", count,
			line{"{{instance}} {{version}}", "backstop_policy_info"}).Stacking(stacked()).FillOpacity(40).Decimals(0).Span(12)).
		WithPanel(graph("Failed reloads", "1 while a replica's policy folder holds an edit that can't be loaded, and the count of failed attempts.", count,
			line{"{{instance}} failing", "1 - backstop_policy_last_reload_successful"},
			line{"{{instance}} attempts", `increase(backstop_policy_reloads_total{result="failure"}[$__rate_interval])`}).AxisSoftMax(1).Span(12)).
		WithPanel(graph("Outbox depth", "Penalties on disk that wait for Redis.", count, line{"{{instance}}", "backstop_outbox_depth"}).AxisSoftMax(10).Span(12)).
		WithPanel(graph("Errors a minute", "Failed requests, checks that gave no answer, and penalties that no store took.", count,
			line{"{{code}}", perMinute("code", step.increase("backstop_request_errors_total"))},
			line{"faults", perMinute("", step.increase("backstop_faults_total"))},
			line{"not stored", "60 * sum(rate(backstop_store_failures_total[$__rate_interval]))"}).AxisSoftMax(1).Span(12))
}
