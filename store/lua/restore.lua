for _, fields in ipairs(args.records) do
  if not get(fields.id, 'id') then
    if fields.status then
      enrol(fields, fields.created)
      if fields.status == 'queued' then call('SADD', 'backlogged', lane_of(fields)) end
    else
      register(fields)
    end
  end
end
return answer()
