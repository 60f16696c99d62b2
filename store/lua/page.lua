-- The records that stand in every one of several indexes, in order. Each index leaps to the
-- others' candidate, so the work follows the page and not the size of the store.
local MAX_SEEKS, MAX_BYTES = 20000, 4e6

local function seek(facet, bound)
  local key = index_key(args.tenant, facet)
  local command = args.descending and 'ZREVRANGEBYLEX' or 'ZRANGEBYLEX'
  return call(command, key, bound, args.stop, 'LIMIT', 0, 1)[1]
end

local found, bound, candidate, agreed, last = {}, args.start, nil, 0, nil
local bytes = 0
for seeks = 0, MAX_SEEKS do
  local position = seek(args.facets[seeks % #args.facets + 1], bound)
  if not position then return answer({found = found}) end
  agreed = position == candidate and agreed + 1 or 1
  candidate, bound = position, '[' .. position
  if agreed == #args.facets then
    if #found == args.limit or bytes > MAX_BYTES then
      return answer({found = found, next = '(' .. last})
    end
    local id = string.match(position, ':(.+)')
    local fields = args.ids_only and {} or record(id)
    for _, value in pairs(fields) do bytes = bytes + #value end
    bytes = bytes + (fields.overflow_bytes or 0)
    found[#found + 1] = args.ids_only and id or fields
    last, bound = position, '(' .. position
  end
end
return answer({found = found, next = bound})
