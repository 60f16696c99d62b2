local replayed = replay(args.id)
if replayed then return replayed end
insert(args.id, args.fields, {'signals'})
remember(args.id)
return answer({record = record(args.id)})
