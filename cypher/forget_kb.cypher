MATCH (kb:KcmcKb {name: $kb})
WHERE kb.load IS NULL
DELETE kb
