SHOW INDEXES YIELD name, state
WHERE name STARTS WITH 'kcmc_'
RETURN name, state
