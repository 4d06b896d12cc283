-- The tables of analysis/overview.c. The rules at the top of core.sql apply.

-- The whole run at low resolution, however many events it had and however few were kept: at most
-- 4,096 rows for each lane of each device. A row is one event, or several that started together.
CREATE TABLE overview_events (
    tally_id INTEGER NOT NULL REFERENCES tallies, -- The longest event's gives device and lane.
    start_ns INTEGER NOT NULL,
    length_ns INTEGER NOT NULL, -- It runs from the first start to the last end, or is 0 if untimed.
    busy_ns INTEGER NOT NULL, -- This sums the events' lengths.
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    estimated INTEGER -- since 3: whether the times of any of the events are estimates.
) STRICT;
