-- These records, and whatever they own: a job's uploads and exports, a batch's jobs.
local function with_owned(ids)
  local found, seen = {}, {}
  local function add(id)
    if seen[id] or not get(id, 'id') then return end
    found[#found + 1], seen[id] = id, true
    for _, owned in ipairs(words(get(id, 'owns'))) do add(owned) end
    for _, export in ipairs(call('SMEMBERS', 'exports:' .. id)) do add(export) end
  end
  for _, id in ipairs(ids) do add(id) end
  return found, seen
end

-- Returns each record's id, tenant and blobs, which the caller deletes.
local function erase_all(ids)
  local erased, users_text = {}, false
  local function erase(id)
    local fields = record(id)
    if not fields.id then return end
    call('DEL', 'record:' .. id, 'pinned:' .. id)
    users_text = users_text or not fields.export
    local facets = words(fields.facets)
    if fields.status then facets[#facets + 1] = 'status:' .. fields.status end
    for _, facet in ipairs(facets) do
      call('ZREM', index_key(fields.tenant, facet), fields.position)
    end
    for _, key in ipairs({'age:uploads', 'age:artifacts', 'age:records', 'deliveries'}) do
      call('ZREM', key, id)
    end
    if fields.idempotency then call('DEL', fields.idempotency) end
    if fields.export then
      call('HDEL', 'record:' .. fields.needs, 'export:' .. fields.export)
      call('SREM', 'exports:' .. fields.needs, id)
    end
    if fields.pinned then set_pinned(fields, false) end
    charge(fields.tenant, 'stored_bytes', -blob_bytes(fields))
    local blobs = (fields.blobs or '') .. ' ' .. (fields.overflow or '')
    erased[#erased + 1] = {id = id, tenant = fields.tenant, blobs = blobs}
    if fields.batch then
      call('SREM', 'members:' .. fields.batch, id)
      if call('EXISTS', 'members:' .. fields.batch) == 0 then erase(fields.batch) end
    end
  end
  cancel_all(ids)
  for _, id in ipairs(ids) do erase(id) end
  if users_text then call('INCR', 'erased') end
  return erased
end

