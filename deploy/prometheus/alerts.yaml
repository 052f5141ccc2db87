groups:
  - name: backstop
    rules:
      - record: agent:backstop_completions:rate10m
        expr: sum by (agent) (rate(backstop_completions_total[10m]))
      - record: agent:backstop_intercepts:rate10m
        expr: sum by (agent) (rate(backstop_completions_total{decision!="allow"}[10m]))

      # Over 5% and ten intercepts, unless that is within three times the agent's usual rate. A new agent has no usual rate.
      - alert: BackstopInterceptSpike
        expr: |
          agent:backstop_intercepts:rate10m / agent:backstop_completions:rate10m > 0.05
          and agent:backstop_intercepts:rate10m * 600 >= 10
          unless agent:backstop_intercepts:rate10m / agent:backstop_completions:rate10m
            <= 3 * sum_over_time(agent:backstop_intercepts:rate10m[1d] offset 1h) / sum_over_time(agent:backstop_completions:rate10m[1d] offset 1h)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.agent }}'s completions break a rule"
          description: Filter the console by this agent. Look for an attack, a changed prompt or a new rule.

      - alert: BackstopJudgeFailing
        expr: |
          sum by (job) (rate(backstop_judge_calls_total{outcome!~"ok|cached|canceled"}[5m]))
            / sum by (job) (rate(backstop_judge_calls_total{outcome!~"cached|canceled"}[5m])) > 0.2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the judge's calls fail"
          description: Replies get the judge's on_error treatment. The log's judge_error has the cause.

      - alert: BackstopPolicyReloadFailed
        expr: backstop_policy_last_reload_successful == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} can't load its policy folder"
          description: The previous policy is in force, and a restart would fail. The console has the error.

      - alert: BackstopUnreadableResults
        expr: sum by (role) (increase(backstop_unreadable_results_total{role=~"verify|refund"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Results of {{ $labels.role }} tools can't be read"
          description: They verify nobody and count as paid, so honest customers may be blocked. /v1/policy names the tool and the setting to add.

      - alert: BackstopOutboxGrowing
        expr: backstop_outbox_depth > 0 and delta(backstop_outbox_depth[10m]) >= 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} penalties that Redis isn't taking"
          description: They are safe on disk. While Redis is down, tools with limits are blocked.

      - alert: BackstopStoreFailing
        expr: increase(backstop_store_failures_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't store penalties"
          description: Blocked completions get an error in place of the safe reply. Check the data volume.

      - alert: BackstopStoreLost
        expr: max(backstop_store_lost) == 1
        labels: {severity: critical}
        annotations:
          summary: Redis has lost its data, so pay-outs are stopped
          description: Restore it, or run `backstop actions resume` to go on without it.

      - alert: BackstopDown
        expr: up{job="backstop"} == 0 or absent(backstop_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A gateway can't be scraped
          description: It is down, or Prometheus lacks its admin token.

      # Compared with yesterday at this hour too, so that a gateway which is quiet every night stays quiet.
      - alert: BackstopSilent
        expr: |
          sum(max_over_time(agent:backstop_completions:rate10m[1d])) > 0
          unless sum(agent:backstop_completions:rate10m) > 0
          unless sum(agent:backstop_completions:rate10m offset 1d) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No completion has been checked for 25 minutes
          description: The agents or their model are down, or the agents are going round the gateway.
