local refused = replay() or over_quota('stored_bytes', args.fields.bytes)
if refused then return refused end
register(stamped(args.fields, 0))
return answer({record = record(args.id)})
