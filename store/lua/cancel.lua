-- Cancels a job, or all of a batch.
if get(args.id, 'tenant') ~= args.tenant then
  return answer({refused = 'not_found', id = args.id})
end
cancel_all(get(args.id, 'status') and {args.id} or words(get(args.id, 'owns')))
return answer({record = record(args.id)})
