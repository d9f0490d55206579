-- For wrk. After `--` come the key, the items in a batch (0 for single requests), and "same" to repeat one question.
local asked = 0

function init(arguments)
  wrk.headers["Authorization"] = "Bearer " .. arguments[1]
  items, same = tonumber(arguments[2]), arguments[3] == "same"
end

local function item()
  if not same then asked = asked + 1 end
  return '{"question": "Flood ' .. asked .. '?", "choices": ["w", "x", "y", "z"], "model": "main"}'
end

function request()
  if items == 0 then return wrk.format("POST", "/score", nil, item()) end
  local batch = {}
  for place = 1, items do batch[place] = item() end
  return wrk.format("POST", "/score/batch", nil, '{"items": [' .. table.concat(batch, ",") .. "]}")
end
