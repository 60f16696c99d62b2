if get(args.id, 'tenant') ~= args.tenant then
  return answer({refused = 'not_found', id = args.id})
end
if unfinished(args.id) then close(args.id, 'cancelled') end
return answer({record = record(args.id)})
