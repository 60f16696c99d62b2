-- Shared by every script. docs/architecture.md lists the keys and the states.
local MAX_ATTEMPTS, MESSAGES_PER_SLOT = 3, 2

local call = redis.call
local args = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6
local timestamp = string.format('%d.%06d', clock[1], clock[2])
local to_send = {}

local function answer(fields)
  fields = fields or {}
  fields.send = to_send
  return cjson.encode(fields)
end

-- Records. A signal or a job is the hash `record:ID`.

local function get(id, field) return call('HGET', 'record:' .. id, field) end
local function set(id, ...) call('HSET', 'record:' .. id, ...) end

local function words(text)
  local found = {}
  for word in string.gmatch(text or '', '%S+') do found[#found + 1] = word end
  return found
end

local function record(id)
  local flat, fields = call('HGETALL', 'record:' .. id), {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

local function index_key(tenant, facet) return 'index:' .. tenant .. ':' .. facet end

-- An index sorts its members as text: the time in microseconds, then the id.
local function insert(id, fields, facets, time_us)
  local position = (time_us or string.format('%011d%06d', clock[1], clock[2])) .. ':' .. id
  set(id, 'id', id, 'tenant', args.tenant, 'created', timestamp, 'position', position,
      'facets', table.concat(facets, ' '))
  for field, value in pairs(fields) do set(id, field, value) end
  for _, facet in ipairs(facets) do call('ZADD', index_key(args.tenant, facet), 0, position) end
end

-- Answers for a create that has happened before, by its id or by its idempotency key.
local function replay(id)
  if get(id, 'id') then return answer({record = record(id)}) end
  local earlier = args.idempotency and call('GET', args.idempotency.key)
  if not earlier then return nil end
  if get(earlier, 'fingerprint') ~= args.idempotency.fingerprint then
    return answer({refused = 'idempotency_conflict', id = earlier})
  end
  return answer({record = record(earlier)})
end

local function remember(id)
  if not args.idempotency then return end
  call('SET', args.idempotency.key, id)
  set(id, 'idempotency', args.idempotency.key, 'fingerprint', args.idempotency.fingerprint)
end

-- Jobs.

local function unfinished(id)
  local status = get(id, 'status')
  return status == 'queued' or status == 'running'
end

local function holds(id, token)
  return get(id, 'status') == 'running' and tonumber(get(id, 'token')) == tonumber(token)
end

local function set_status(id, status)
  local tenant, position, old = get(id, 'tenant'), get(id, 'position'), get(id, 'status')
  if old then call('ZREM', index_key(tenant, 'status:' .. old), position) end
  call('ZADD', index_key(tenant, 'status:' .. status), 0, position)
  set(id, 'status', status)
end

local function send(id)
  local queue = get(id, 'queue')
  call('ZADD', 'waiting:' .. queue, now, id)
  call('HSETNX', 'record:' .. id, 'first_sent', timestamp)
  to_send[#to_send + 1] = {id, queue}
end

-- A lane is one tenant's share of one queue. Only a few of its jobs are let on at a time, so
-- that its backlog cannot starve another tenant.
local function lane_of(id) return get(id, 'queue') .. ':' .. get(id, 'tenant') end

local function admit(lane)
  local slots = tonumber(call('HGET', 'slots', string.match(lane, '^%a+')) or 0)
  local room = MESSAGES_PER_SLOT * math.max(slots, 1) - call('SCARD', 'admitted:' .. lane)
  for _ = 1, room do
    local id = call('ZPOPMIN', 'backlog:' .. lane)[1]
    if not id then break end
    call('SADD', 'admitted:' .. lane, id)
    send(id)
  end
  call(call('EXISTS', 'backlog:' .. lane) == 1 and 'SADD' or 'SREM', 'backlogged', lane)
end

local function requeue(id)
  call('ZREM', 'leases', id)
  set_status(id, 'queued')
  set(id, 'progress', 0)
  send(id)
end

-- Removals come first, because Redis at its memory limit refuses a script that starts by adding.
local function close(id, status)
  local lane = lane_of(id)
  call('ZREM', 'leases', id)
  call('ZREM', 'waiting:' .. get(id, 'queue'), id)
  call('ZREM', 'backlog:' .. lane, id)
  call('SREM', 'admitted:' .. lane, id)
  for _, input in ipairs(words(get(id, 'needs'))) do call('SREM', 'needed:' .. input, id) end
  set_status(id, status)
  set(id, 'ended', timestamp)
  call('PUBLISH', 'ended', id)
  admit(lane)
end

local function fail(id, code, detail)
  close(id, 'failed')
  set(id, 'error', cjson.encode({code = code, detail = detail}))
end

local function retry(id)
  if tonumber(get(id, 'attempts')) < MAX_ATTEMPTS then return requeue(id) end
  fail(id, 'worker_lost', 'The worker died on each of ' .. MAX_ATTEMPTS .. ' attempts. If this '
    .. 'happens again with the same file, the file crashes a reader or exhausts the memory.')
end

