-- Removes some of the uploads, artifacts or records that are older than the operator keeps them.
local MOST, RECHECK_S = 200, 3600
local key, cutoff, erased = 'age:' .. args.kind, now - args.keep_s, {}

local function spared(id)
  for _, each in ipairs((with_owned({id}))) do
    if call('EXISTS', 'needed:' .. each, 'pinned:' .. each) > 0 then return true end
  end
end

local function erase(ids)
  for _, entry in ipairs(erase_all((with_owned(ids)))) do erased[#erased + 1] = entry end
end

local function drop_artifacts(id)
  local job = record(id)
  call('ZREM', key, id)
  erase(call('SMEMBERS', 'exports:' .. id))
  erased[#erased + 1] = {id = id, tenant = job.tenant, blobs = job.blobs}
  set(id, 'expired', 1, 'blobs', '', 'bytes', 0)
  charge(job.tenant, 'stored_bytes', -job.bytes)
end

local due = call('ZRANGEBYSCORE', key, 0, cutoff, 'LIMIT', 0, MOST)
for _, id in ipairs(due) do
  if spared(id) then
    call('ZADD', key, cutoff + math.min(args.keep_s, RECHECK_S), id)
  elseif args.kind == 'artifacts' then
    drop_artifacts(id)
  else
    erase({id})
  end
end
return answer({erased = erased, more = #due == MOST})
