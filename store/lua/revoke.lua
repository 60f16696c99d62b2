-- Takes a job from its holder: to fail it, to hand it back unspent, or to try it again.
local id = args.id
if not holds(id, args.token) then return answer() end
if args.error then
  fail(id, args.error.code, args.error.detail)
elseif args.unspent then
  requeue(id)
  call('HINCRBY', 'record:' .. id, 'attempts', -1)
else
  retry(id)
end
return answer()
