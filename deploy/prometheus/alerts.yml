groups:
  - name: demur
    rules:
      - alert: DemurAbstainsOften
        expr: >
          sum by (model) (rate(demur_decisions_total{reason=~"low_confidence|answer_disputed"}[15m]))
          / sum by (model) (rate(demur_decisions_total[15m])) > 0.5
          and sum by (model) (increase(demur_decisions_total[15m])) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} abstains on over half of its answers."
          action: See whether the traffic or the model has changed; export and fit again if so.

      - alert: DemurOutage
        expr: >
          sum by (model) (rate(demur_decisions_total{reason=~"signal_unavailable|ledger|overload"}[5m]))
          / sum by (model) (rate(demur_decisions_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of {{ $labels.model }}'s requests lack a signal or get a 503."
          action: Find the cause under upstream errors or with demur doctor, then POST /reviews/rescore.

      - alert: DemurRefusesRequests
        expr: >
          sum(rate(demur_http_responses_total{status=~"5.."}[5m]))
          / sum(rate(demur_http_responses_total{route!~"/healthz|/metrics"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of HTTP responses are 5xx.
          action: If /readyz fails, mend what it names. Otherwise add gateways or raise max_requests.

      - alert: DemurConfidenceShifted
        expr: >
          abs(sum by (model) (rate(demur_confidence_sum[1h])) / sum by (model) (rate(demur_confidence_count[1h]))
          - sum by (model) (rate(demur_confidence_sum[1h] offset 1d))
          / sum by (model) (rate(demur_confidence_count[1h] offset 1d))) > 0.1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }}'s mean confidence has moved by over 0.1 since yesterday."
          action: Check for a new model version or a new kind of question, and raise audit_share for a while.

      - alert: DemurGuaranteeBroken
        expr: max by (model) (demur_guarantee_alarm) == 1
        labels: {severity: critical}
        annotations:
          summary: "Audits show that {{ $labels.model }}'s accepted answers are wrong more often than promised."
          action: >
            Decisions no longer claim the guarantee. Find what changed at /operate, and keep answering audits. A model
            with a guarantee table earns a new one from them; for a policy file, export the later audits and fit again.

      - alert: DemurPolicyAwaitsPromotion
        expr: max by (model) (demur_guarantee_state{state="awaiting_promotion"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.model }} has a certified policy, and promises nothing until it is promoted."
          action: Read its figures at /operate, and promote it there or with demur policies promote.

      - alert: DemurSignalInvalid
        expr: max by (model, signal) (demur_signal_tier{tier="invalid"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.signal }} signal of {{ $labels.model }} fails the validity screen."
          action: Run demur screen on an export, and fit a policy without that signal.

      - alert: DemurReviewBacklog
        expr: max by (model) (demur_review_oldest_age_seconds) > 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: "An item of {{ $labels.model }} has waited over a day for a reviewer."
          action: Add reviewers, or POST /reviews/rescore if an outage filled the queue.

      - alert: DemurUpstreamSlow
        expr: >
          histogram_quantile(0.95, sum by (upstream, le) (rate(demur_upstream_duration_seconds_bucket[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One call in twenty to {{ $labels.upstream }} takes over 30 s."
          action: Add capacity there, or lower the model's reasoning effort.

      - alert: DemurUpstreamErrors
        expr: sum by (upstream, cause) (rate(demur_upstream_errors_total[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.upstream }} keeps failing with {{ $labels.cause }}."
          action: Run demur doctor, which gives the fix for each cause. For redis, check that server.

      - alert: DemurTokenSurge
        expr: >
          sum by (upstream) (rate(demur_upstream_tokens_total[1h]))
          > 3 * sum by (upstream) (rate(demur_upstream_tokens_total[1h] offset 1d) > 0)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.upstream }} uses three times the tokens that it did yesterday."
          action: Look for a caller in a retry loop or a fall in cache hits, and lower that key's rate limit.

      - alert: DemurCacheCold
        expr: >
          sum(rate(demur_cache_lookups_total{result="hit"}[30m])) / sum(rate(demur_cache_lookups_total[30m]))
          < 0.25 * (sum(rate(demur_cache_lookups_total{result="hit"}[30m] offset 1d))
          / sum(rate(demur_cache_lookups_total[30m] offset 1d)) > 0.2)
        for: 30m
        labels: {severity: info}
        annotations:
          summary: The cache's hit rate is under a quarter of yesterday's.
          action: Check that Redis is up and has memory to spare.

      - alert: DemurSurrogateQueue
        expr: avg(vllm:num_requests_waiting) > 64
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests are queueing at vLLM.
          action: Add vLLM replicas, or use a smaller surrogate and fit again.

      - alert: DemurDeliveriesDead
        expr: max by (destination) (demur_deliveries{state="dead"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Events for {{ $labels.destination }} have been given up."
          action: Read demur-worker dead, mend the receiver, then run demur-worker replay --dead.

      - alert: DemurGatewayMissing
        expr: absent(demur_decisions_total)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway is being scraped.
          action: Read the gateway's log. A mistake in the configuration is named on its last lines.

      - alert: DemurMonitorStale
        expr: time() - max(demur_monitor_last_look_seconds) > 600 or absent(demur_monitor_last_look_seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nothing is watching the guarantees or delivering events.
          action: Check that demur-worker runs and can reach the ledger.
