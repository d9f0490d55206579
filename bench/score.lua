-- For wrk: a different question each time, so that the cache never helps, and a line of JSON at the end.
local run, sent = os.time(), 0
local headers = { ["Content-Type"] = "application/json", ["Authorization"] = "Bearer sk-of-the-benchmark" }
local bodies = {
  ["/score"] = '{"question": "Which gas do plants take in? (%d-%d)", "answer": "C", "model": "main", ' ..
    '"choices": ["Oxygen", "Nitrogen", "Carbon dioxide", "Helium"]}',
  ["/v1/chat/completions"] = '{"model": "main", ' ..
    '"messages": [{"role": "user", "content": "Which gas do plants take in? (%d-%d)"}]}',
}

function request()
  sent = sent + 1
  return wrk.format("POST", wrk.path, headers, bodies[wrk.path]:format(run, sent))
end

function done(summary, latency)
  local seconds = summary.duration / 1e6
  print(('{"rate": %f, "refused": %f, "median_ms": %f, "p99_ms": %f}'):format(
    (summary.requests - summary.errors.status) / seconds, summary.errors.status / seconds,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
