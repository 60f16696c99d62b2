-- Every script starts with the files in this folder. docs/architecture.md lists the keys.
local call = redis.call
local args = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6
local timestamp = string.format('%d.%06d', clock[1], clock[2])

local function answer(fields) return cjson.encode(fields or {}) end

local function words(text)
  local found = {}
  for word in string.gmatch(text or '', '%S+') do found[#found + 1] = word end
  return found
end

-- A signal, a job or a batch is the hash `record:ID`. Every other key about it is derived.

local function get(id, field) return call('HGET', 'record:' .. id, field) end
local function set(id, ...) call('HSET', 'record:' .. id, ...) end

local function set_all(id, fields)
  local flat = {}
  for field, value in pairs(fields) do flat[#flat + 1], flat[#flat + 2] = field, value end
  set(id, unpack(flat))
end

local function record(id)
  local flat, fields = call('HGETALL', 'record:' .. id), {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

local function index_key(tenant, facet) return 'index:' .. tenant .. ':' .. facet end

local function charge(tenant, what, amount)
  local key = 'usage:' .. tenant
  if amount ~= 0 and call('HINCRBY', key, what, string.format('%d', amount)) == 0 then
    call('HDEL', key, what)
  end
end

local function blob_bytes(fields) return (fields.bytes or 0) + (fields.overflow_bytes or 0) end

-- Stores a record, new or restored, with what is derived from it.
local function register(fields)
  local id = fields.id
  set_all(id, fields)
  for _, facet in ipairs(words(fields.facets)) do
    call('ZADD', index_key(fields.tenant, facet), 0, fields.position)
  end
  if fields.idempotency then call('SET', fields.idempotency, id) end
  charge(fields.tenant, 'stored_bytes', blob_bytes(fields))
  if fields.facets == 'signals' then call('ZADD', 'age:uploads', fields.created, id) end
end

-- Completes a new record. An index sorts its members as text: the time in microseconds, then
-- the id. `order` keeps the records of one request in the order in which they were given.
local function stamped(fields, order)
  local time_us = fields.position or string.format('%017d', clock[1] * 1e6 + clock[2] + order)
  fields.tenant, fields.created = args.tenant, timestamp
  fields.position = time_us .. ':' .. fields.id
  if fields.id == args.id and args.idempotency then
    fields.idempotency, fields.fingerprint = args.idempotency.key, args.idempotency.fingerprint
  end
  return fields
end

-- Answers for a create that has happened before, by its id or by its idempotency key.
local function replay()
  if get(args.id, 'id') then return answer({record = record(args.id)}) end
  local earlier = args.idempotency and call('GET', args.idempotency.key)
  if not earlier then return nil end
  if get(earlier, 'fingerprint') ~= args.idempotency.fingerprint then
    return answer({refused = 'idempotency_conflict', id = earlier})
  end
  return answer({record = record(earlier)})
end

local function over_quota(what, wanted)
  local limit = call('HGET', 'quotas:' .. args.tenant, what) or args.quotas[what]
  if (call('HGET', 'usage:' .. args.tenant, what) or 0) + wanted > tonumber(limit) then
    return answer({refused = 'quota', what = what, limit = limit})
  end
end

