local MAX_ATTEMPTS, MESSAGES_PER_SLOT = 3, 2

local function unfinished(status) return status == 'queued' or status == 'running' end

local function holds(id, token)
  local job = call('HMGET', 'record:' .. id, 'status', 'token')
  return job[1] == 'running' and tonumber(job[2]) == tonumber(token)
end

-- These take a job's record and keep it in step with Redis.

local function set_status(job, status)
  if job.facets then  -- an export stands in no list
    if job.status then call('ZREM', index_key(job.tenant, 'status:' .. job.status), job.position) end
    call('ZADD', index_key(job.tenant, 'status:' .. status), 0, job.position)
  end
  if status == 'queued' then
    call('ZADD', 'queued:' .. job.queue, job.created, job.id)
  elseif job.status == 'queued' then
    call('ZREM', 'queued:' .. job.queue, job.id)
  end
  job.status = status
  set(job.id, 'status', status)
end

-- Puts a message of Celery's protocol 2 on its list. Done here, it shares the record's synced
-- write, where a call to Celery afterwards would add one of its own.
local function push(queue, task, keywords)
  local encoded = cjson.encode(keywords)
  local unique = redis.sha1hex(timestamp .. task .. encoded)
  call('LPUSH', queue, cjson.encode({
    body = '[[], ' .. encoded .. ', {}]',
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = {lang = 'py', task = task, id = unique},
    properties = {delivery_tag = unique, delivery_info = {exchange = '', routing_key = queue}},
  }))
end

local function send(id, queue)
  call('ZADD', 'waiting:' .. queue, now, id)
  call('HSETNX', 'record:' .. id, 'first_sent', timestamp)
  push(queue, RUN_JOB, {job_id = id})
end

-- A lane is one tenant's share of one queue. Only a few of its jobs are let on at a time, so
-- that its backlog cannot starve another tenant.
local function lane_of(job) return job.queue .. ':' .. job.tenant end

local function let_on(lane)
  local id = call('ZPOPMIN', 'backlog:' .. lane)[1]
  if id then call('SADD', 'admitted:' .. lane, id) end
  return id
end

local function admit(lane)
  local queue = string.match(lane, '^%a+')
  local slots = math.max(call('HGET', 'slots', queue) or 0, 1)
  for _ = 1, MESSAGES_PER_SLOT * slots - call('SCARD', 'admitted:' .. lane) do
    local id = let_on(lane)
    if not id then break end
    send(id, queue)
  end
  call(call('EXISTS', 'backlog:' .. lane) == 1 and 'SADD' or 'SREM', 'backlogged', lane)
end

local function set_pinned(job, pinned)
  for _, id in ipairs(words(job.id .. ' ' .. job.needs)) do
    call(pinned and 'SADD' or 'SREM', 'pinned:' .. id, job.id)
  end
end

local function note_ending(job)
  if not job.facets then return end
  call('ZADD', 'age:records', job.ended, job.id)
  if job.status == 'succeeded' and not job.expired then
    call('ZADD', 'age:artifacts', job.ended, job.id)
  end
  if job.webhook and job.delivery == 'pending' then call('ZADD', 'deliveries', now, job.id) end
end

-- Stores a job, new or restored. One that has not ended joins its lane at `turn`.
local function enrol(job, turn)
  local status = job.status
  job.status = nil
  register(job)
  set_status(job, unfinished(status) and 'queued' or status)
  if job.pinned then set_pinned(job, true) end
  if job.batch then call('SADD', 'members:' .. job.batch, job.id) end
  if not unfinished(status) then return note_ending(job) end
  for _, input in ipairs(words(job.needs)) do call('SADD', 'needed:' .. input, job.id) end
  if job.batch then call('SADD', 'unfinished:' .. job.batch, job.id) end
  charge(job.tenant, 'queued_jobs', 1)
  call('ZADD', 'backlog:' .. lane_of(job), turn, job.id)
end

local function start(job)
  local held = 'held:' .. args.worker
  call('ZREM', 'waiting:' .. job.queue, job.id)
  call('ZADD', 'leases', now + args.lease_s, job.id)
  set_status(job, 'running')
  set(job.id, 'started', timestamp, 'attempts', job.attempts + 1, 'token', job.token + 1)
  call('HSET', held, args.pid, job.id .. ' ' .. job.token + 1)
  call('EXPIRE', held, 86400)
end

-- The job that the calling child holds. A child that has to ask twice is told the same.
local function holding()
  local id, token = unpack(words(call('HGET', 'held:' .. args.worker, args.pid)))
  return id and holds(id, token) and record(id) or nil
end

local function requeue(job)
  call('ZREM', 'leases', job.id)
  set_status(job, 'queued')
  set(job.id, 'progress', 0)
  send(job.id, job.queue)
end

local function count(name) call('HINCRBY', 'counts', name, 1) end

local function count_ending(job, code)
  count('ended ' .. job.analysis .. ' ' .. job.status)
  if code then count('failed ' .. code) end
  if job.status == 'succeeded' then
    -- Buckets grow fourfold from 1/64 s.
    local seconds = math.max(now - job.started, 1e-6)
    local bucket = math.max(math.ceil(math.log(seconds) / math.log(4)), -3)
    count('duration ' .. job.analysis .. ' ' .. string.format('%d', bucket))
    call('HINCRBYFLOAT', 'counts', 'seconds ' .. job.analysis, seconds)
  end
end

-- Removals come first, because Redis at its memory limit refuses a script that starts by adding.
local function close(job, status, failure)
  local id, lane = job.id, lane_of(job)
  call('ZREM', 'leases', id)
  call('ZREM', 'waiting:' .. job.queue, id)
  call('ZREM', 'backlog:' .. lane, id)
  call('SREM', 'admitted:' .. lane, id)
  for _, input in ipairs(words(job.needs)) do call('SREM', 'needed:' .. input, id) end
  set_status(job, status)
  job.ended = timestamp
  set(id, 'ended', timestamp)
  if failure then set(id, 'error', cjson.encode(failure)) end
  charge(job.tenant, 'queued_jobs', -1)
  note_ending(job)
  count_ending(job, failure and failure.code)
  call('PUBLISH', 'ended', id)
  if job.batch then
    call('SREM', 'unfinished:' .. job.batch, id)
    if call('EXISTS', 'unfinished:' .. job.batch) == 0 then call('PUBLISH', 'ended', job.batch) end
  end
end

local function fail(job, failure)
  close(job, 'failed', failure)
  admit(lane_of(job))
end

local function retry(job)
  if tonumber(job.attempts) < MAX_ATTEMPTS then
    requeue(job)
  else
    fail(job, {
      code = 'worker_lost',
      detail = 'The worker died on each of ' .. MAX_ATTEMPTS .. ' attempts. If this happens '
        .. 'again with the same file, the file crashes a reader or exhausts the memory.',
    })
  end
  count('lost')
end

-- Cancels those that have not ended, and only then lets others on in their place.
local function cancel_all(ids)
  local lanes = {}
  for _, id in ipairs(ids) do
    if unfinished(get(id, 'status')) then
      local job = record(id)
      close(job, 'cancelled')
      lanes[lane_of(job)] = true
    end
  end
  for lane in pairs(lanes) do admit(lane) end
end

