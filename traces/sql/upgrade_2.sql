-- Brings the data of a version 1 store to version 2. The tables and columns that version 2 adds are
-- there by now.

-- Version 1 had no indexed moves, and its scalar units only issued.
UPDATE totals SET indexed_rows = 0, indexed_bytes = 0, scalar_gm_bytes = 0;
UPDATE cores SET indexed_rows = 0, indexed_bytes = 0, scalar_gm_bytes = 0;
UPDATE labels SET indexed_rows = 0, indexed_bytes = 0, scalar_gm_bytes = 0;
UPDATE tensors SET indexed_rows = 0, indexed_bytes = 0, scalar_gm_bytes = 0;
UPDATE tasks SET indexed_rows = 0, indexed_bytes = 0, scalar_gm_bytes = 0;
UPDATE pipes SET scalar_cycles = 0;
UPDATE metrics SET indexed_rows = 0, indexed_bytes = 0, scalar_gm_bytes = 0,
    aic_scalar_ratio = (SELECT coalesce(1.0 * sum(scalar_cycles) / sum(active_cycles), 0.0)
                        FROM cores WHERE cores.run_id = metrics.run_id AND kind = 'cube'),
    aiv_scalar_ratio = (SELECT coalesce(1.0 * sum(scalar_cycles) / sum(active_cycles), 0.0)
                        FROM cores WHERE cores.run_id = metrics.run_id AND kind = 'vector')
WHERE cycles IS NOT NULL;

UPDATE metrics SET span_us =
    (SELECT coalesce(1.0 * (max(end_cycle) - min(start_cycle)) / clock_mhz, 0.0)
     FROM labels JOIN totals USING (run_id) WHERE run_id = metrics.run_id AND labels.tasks > 0)
WHERE cycles IS NOT NULL;
