# Series at two-minute steps, over 27 hours. Each alert's entry replaces or adds to the healthy ones.
healthy:
  demur_decisions_total{model="m", reason="none"}: 0+100x810
  demur_decisions_total{model="m", reason="low_confidence"}: 0+20x810
  demur_decisions_total{model="m", reason="ledger"}: 0+1x810
  demur_http_responses_total{route="/score", status="200"}: 0+120x810
  demur_http_responses_total{route="/score", status="503"}: 0+1x810
  demur_confidence_sum{model="m"}: 0+100x810
  demur_confidence_count{model="m"}: 0+120x810
  demur_guarantee_alarm{model="m"}: 0x810
  demur_guarantee_state{model="m", state="holding"}: 1x810
  demur_guarantee_state{model="m", state="awaiting_promotion"}: 0x810
  demur_signal_tier{model="m", signal="linguistic", tier="invalid"}: 0x810
  demur_review_oldest_age_seconds{model="m"}: 3600x810
  demur_upstream_duration_seconds_bucket{upstream="u", le="1"}: 0+100x810
  demur_upstream_duration_seconds_bucket{upstream="u", le="60"}: 0+100x810
  demur_upstream_duration_seconds_bucket{upstream="u", le="+Inf"}: 0+100x810
  demur_upstream_errors_total{upstream="u", cause="timeout"}: 0+1x810
  demur_upstream_tokens_total{upstream="u"}: 0+1000x810
  demur_cache_lookups_total{result="hit"}: 0+50x810
  demur_cache_lookups_total{result="miss"}: 0+50x810
  vllm:num_requests_waiting: 3x810
  demur_deliveries{destination="d", state="dead"}: 0x810
  demur_monitor_last_look_seconds: 0+120x810

DemurAbstainsOften:
  demur_decisions_total{model="m", reason="low_confidence"}: 0+200x810
DemurOutage:
  demur_decisions_total{model="m", reason="ledger"}: 0+200x810
DemurRefusesRequests:
  demur_http_responses_total{route="/score", status="503"}: 0+20x810
DemurConfidenceShifted:
  demur_confidence_sum{model="m"}: 0+100x700 70050+50x110
DemurGuaranteeBroken:
  demur_guarantee_alarm{model="m"}: 1x810
DemurPolicyAwaitsPromotion:
  demur_guarantee_state{model="m", state="awaiting_promotion"}: 1x810
DemurSignalInvalid:
  demur_signal_tier{model="m", signal="linguistic", tier="invalid"}: 1x810
DemurReviewBacklog:
  demur_review_oldest_age_seconds{model="m"}: 0+120x810
DemurUpstreamSlow:
  demur_upstream_duration_seconds_bucket{upstream="u", le="1"}: 0+10x810
DemurUpstreamErrors:
  demur_upstream_errors_total{upstream="u", cause="timeout"}: 0+20x810
DemurTokenSurge:
  demur_upstream_tokens_total{upstream="u"}: 0+1000x700 705000+5000x110
DemurCacheCold:
  demur_cache_lookups_total{result="hit"}: 0+50x700 35000x110
DemurSurrogateQueue:
  vllm:num_requests_waiting: 100x810
DemurDeliveriesDead:
  demur_deliveries{destination="d", state="dead"}: 2x810
DemurGatewayMissing:
  demur_decisions_total{model="m", reason="none"}: 0+100x700
  demur_decisions_total{model="m", reason="low_confidence"}: 0+20x700
  demur_decisions_total{model="m", reason="ledger"}: 0+1x700
DemurMonitorStale:
  demur_monitor_last_look_seconds: 0+120x700 84000x110
