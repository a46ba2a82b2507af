# For `promtool test rules`: a healthy service raises no alert, and one with every fault raises them all.
rule_files: [../../../deploy/monitoring/alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="pasbr"}', values: 1x90}
      - {series: pasbr_store_up, values: 1x90}
      - {series: 'pasbr_request_seconds_count{route="click", status="200"}', values: 0+1000x90}
      - {series: 'pasbr_request_seconds_count{route="click", status="503"}', values: 0+1x90}
      - {series: 'pasbr_request_seconds_count{route="recommendations", status="200"}', values: 0+1000x90}
      - {series: 'pasbr_request_seconds_count{route="recommendations", status="422"}', values: 0+100x90}
      - {series: 'pasbr_request_seconds_bucket{route="click", le="0.01"}', values: 0+1000x90}
      - {series: 'pasbr_request_seconds_bucket{route="click", le="+Inf"}', values: 0+1001x90}
      - {series: pasbr_degraded_replies_total, values: 0+1x90}
      - {series: pasbr_unknown_item_clicks_total, values: 0+10x90}
      - {series: pasbr_archive_lag_seconds, values: 9x90}
      - {series: pasbr_store_memory_ratio, values: 0.3x90}
      - {series: pasbr_home_free_bytes, values: 50000000000-1000x90}
      - {series: pasbr_model_age_seconds, values: 0+60x90}
      - {series: 'pasbr_model_info{version="a", demo="false", instance="1"}', values: 1x90}
      - {series: 'pasbr_model_info{version="a", demo="false", instance="2"}', values: 1x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 80m, exp_samples: []}

  - interval: 1m
    input_series:
      - {series: 'up{job="pasbr"}', values: 0x90}
      - {series: pasbr_store_up, values: 0x90}
      - {series: 'pasbr_request_seconds_count{route="click", status="200"}', values: 0+1000x90}
      - {series: 'pasbr_request_seconds_count{route="click", status="503"}', values: 0+50x90}
      - {series: 'pasbr_request_seconds_count{route="recommendations", status="200"}', values: 0+1000x90}
      - {series: 'pasbr_request_seconds_count{route="recommendations", status="500"}', values: 0+50x90}
      - {series: 'pasbr_request_seconds_bucket{route="click", le="0.1"}', values: 0+900x90}
      - {series: 'pasbr_request_seconds_bucket{route="click", le="1"}', values: 0+1050x90}
      - {series: 'pasbr_request_seconds_bucket{route="click", le="+Inf"}', values: 0+1050x90}
      - {series: pasbr_degraded_replies_total, values: 0+100x90}
      - {series: pasbr_unknown_item_clicks_total, values: 0+300x90}
      - {series: pasbr_archive_lag_seconds, values: 0+60x90}
      - {series: pasbr_store_memory_ratio, values: 0.9x90}
      - {series: pasbr_home_free_bytes, values: 50000000000-100000000x90}
      - {series: pasbr_model_age_seconds, values: 700000+60x90}
      - {series: 'pasbr_model_info{version="a", demo="true", instance="1"}', values: 1x90}
      - {series: 'pasbr_model_info{version="b", demo="false", instance="2"}', values: 1x90}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: "{}", value: 13}]
