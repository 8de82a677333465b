// Every KB, with the load that readers see.
MATCH (kb:KcmcKb)
WHERE kb.load IS NOT NULL
RETURN kb.name AS name, kb.load AS load, kb.format_version AS format_version
ORDER BY name
