if holds(args.id, args.token) then set(args.id, 'progress', args.done) end
return answer()
