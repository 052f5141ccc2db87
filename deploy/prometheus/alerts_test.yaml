# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a spike fires, and a steady high rate or a handful of intercepts doesn't
    interval: 1m
    input_series:
      - {series: 'backstop_completions_total{agent="spiking", decision="allow"}', values: 0+99x180 17900+80x60}
      - {series: 'backstop_completions_total{agent="spiking", decision="block"}', values: 0+1x180 200+20x60}
      - {series: 'backstop_completions_total{agent="steady", decision="allow"}', values: 0+80x240}
      - {series: 'backstop_completions_total{agent="steady", decision="block"}', values: 0+20x240}
      - {series: 'backstop_completions_total{agent="tiny", decision="allow"}', values: 0+1x240}
      - {series: 'backstop_completions_total{agent="tiny", decision="block"}', values: 0+0x190 1+0x3 2+0x45}
    alert_rule_test:
      - {eval_time: 170m, alertname: BackstopInterceptSpike}
      - eval_time: 200m
        alertname: BackstopInterceptSpike
        exp_alerts:
          - exp_labels: {agent: spiking, severity: warning}
            exp_annotations:
              summary: 20% of spiking's completions break a rule
              description: Filter the console by this agent. Look for an attack, a changed prompt or a new rule.

  - name: cached verdicts don't hide a failing judge
    interval: 1m
    input_series:
      - {series: 'backstop_judge_calls_total{job="backstop", outcome="ok"}', values: 0+10x40}
      - {series: 'backstop_judge_calls_total{job="backstop", outcome="cached"}', values: 0+900x40}
      - {series: 'backstop_judge_calls_total{job="backstop", outcome="timeout"}', values: 0+1x20 30+10x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: BackstopJudgeFailing}
      - eval_time: 35m
        alertname: BackstopJudgeFailing
        exp_alerts:
          - exp_labels: {job: backstop, severity: critical}
            exp_annotations:
              summary: 50% of the judge's calls fail
              description: Replies get the judge's on_error treatment. The log's judge_error has the cause.

  - name: a failed reload fires until it is mended
    interval: 1m
    input_series:
      - {series: 'backstop_policy_last_reload_successful{instance="a"}', values: 1 0 0 0 0 1}
    alert_rule_test:
      - {eval_time: 2m, alertname: BackstopPolicyReloadFailed}
      - eval_time: 4m
        alertname: BackstopPolicyReloadFailed
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a can't load its policy folder
              description: The previous policy is in force, and a restart would fail. The console has the error.
      - {eval_time: 5m, alertname: BackstopPolicyReloadFailed}

  - name: an outbox that grows fires, and one that drains doesn't
    interval: 1m
    input_series:
      - {series: 'backstop_outbox_depth{instance="growing"}', values: 0+2x20}
      - {series: 'backstop_outbox_depth{instance="draining"}', values: 900-10x20}
      - {series: 'backstop_outbox_depth{instance="empty"}', values: 0+0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: BackstopOutboxGrowing
        exp_alerts:
          - exp_labels: {instance: growing, severity: warning}
            exp_annotations:
              summary: growing has 30 penalties that Redis isn't taking
              description: They are safe on disk. While Redis is down, tools with limits are blocked.

  - name: one penalty that no store took fires
    interval: 1m
    input_series:
      - {series: 'backstop_store_failures_total{instance="a"}', values: 0 0 0 1 1}
    alert_rule_test:
      - {eval_time: 2m, alertname: BackstopStoreFailing}
      - eval_time: 4m
        alertname: BackstopStoreFailing
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a can't store penalties
              description: Blocked completions get an error in place of the safe reply. Check the data volume.

  - name: a gateway that leaves no target behind is still missed
    interval: 1m
    input_series:
      - {series: backstop_info, values: 1+0x5 stale}
    alert_rule_test:
      - {eval_time: 5m, alertname: BackstopDown}
      - eval_time: 9m
        alertname: BackstopDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A gateway can't be scraped
              description: It is down, or Prometheus lacks its admin token.

  - name: silence fires, unless yesterday was silent then too
    interval: 1m
    input_series:
      - {series: 'backstop_completions_total{agent="a", decision="allow"}', values: 0+10x60 600+0x1378 600+10x60 1200+0x60}
    alert_rule_test:
      - {eval_time: 70m, alertname: BackstopSilent}
      - eval_time: 90m
        alertname: BackstopSilent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No completion has been checked for 25 minutes
              description: The agents or their model are down, or the agents are going round the gateway.
      - {eval_time: 1540m, alertname: BackstopSilent}

  - name: unreadable results fire, but not a stray one or a write's
    interval: 1m
    input_series:
      - {series: 'backstop_unreadable_results_total{role="verify"}', values: 0+0x10 1+1x10}
      - {series: 'backstop_unreadable_results_total{role="refund"}', values: 0+0x10 1+0x10}
      - {series: 'backstop_unreadable_results_total{role="write"}', values: 0+5x21}
    alert_rule_test:
      - {eval_time: 10m, alertname: BackstopUnreadableResults}
      - eval_time: 20m
        alertname: BackstopUnreadableResults
        exp_alerts:
          - exp_labels: {severity: warning, role: verify}
            exp_annotations:
              summary: Results of verify tools can't be read
              description: They verify nobody and count as paid, so honest customers may be blocked. /v1/policy names the tool and the setting to add.

  - name: a lost store fires until the operator resumes
    interval: 1m
    input_series:
      - {series: 'backstop_store_lost{instance="a"}', values: 0x4 1x4 0x4}
    alert_rule_test:
      - {eval_time: 3m, alertname: BackstopStoreLost}
      - eval_time: 6m
        alertname: BackstopStoreLost
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Redis has lost its data, so pay-outs are stopped
              description: Restore it, or run `backstop actions resume` to go on without it.
      - {eval_time: 12m, alertname: BackstopStoreLost}
