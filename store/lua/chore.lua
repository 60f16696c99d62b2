push('short', args.task, args.keywords or {})
return answer()
