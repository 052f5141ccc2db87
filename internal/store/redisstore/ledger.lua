-- Adds entries to one account of a book, or drops one from it. ARGV[1] is a reservation from ledger.go, as JSON.
--
-- A book is a sorted set with every score 0, so its members are rows in the order of their text:
--   0 ACCOUNT tally               the running total of the entries later than its edge, as JSON
--   h ACCOUNT id_time_amount_note
--   t ACCOUNT time_amount_id
-- where _ is a space. Times and amounts are digits of a fixed width.
local book, reservation = KEYS[1], cjson.decode(ARGV[1])
local tallies, entries, times = '0' .. reservation.account, 'h' .. reservation.account, 't' .. reservation.account

local function rows(from, to) return redis.call('ZRANGEBYLEX', book, '[' .. from, '(' .. to) end
local function entryRow(id) return rows(entries .. id .. ' ', entries .. id .. '!')[1] end

local tallyRow = rows(tallies, tallies .. '~')[1]
local tally = { edge = string.rep('0', 19), calls = 0, amount = string.rep('0', 42), keep = 0 }
if tallyRow then tally = cjson.decode(tallyRow:sub(#tallies + 1)) end

-- Lua's numbers are floats, which are exact for 14 digits at a time.
local function count(sign, amount)
  local sum, carry = '', 0
  for at = 29, 1, -14 do
    local digits = tally.amount:sub(at, at + 13) + sign * amount:sub(at, at + 13) + carry
    carry = math.floor(digits / 1e14)
    sum = string.format('%014.0f', digits - carry * 1e14) .. sum
  end
  tally.calls, tally.amount = tally.calls + sign, sum
end

local function drop(id)
  local row = entryRow(id)
  if not row then return end
  local at, amount = row:match(' (%d+) (%d+) ')
  redis.call('ZREM', book, row, times .. at .. ' ' .. amount .. ' ' .. id)
  if at > tally.edge then count(-1, amount) end
end

local function save()
  if tallyRow then redis.call('ZREM', book, tallyRow) end
  redis.call('ZADD', book, 0, tallies .. cjson.encode(tally))
end

if reservation.drop then
  if not tallyRow then return 1 end
  -- A book that is empty for a moment loses its expiry.
  local ttl = redis.call('PTTL', book)
  drop(reservation.drop)
  save()
  redis.call('PEXPIRE', book, string.format('%.0f', math.max(ttl, 1)))
  return 1
end

local fresh = {}
for _, entry in ipairs(reservation.add or {}) do
  if not entryRow(entry.id) then table.insert(fresh, entry) end
end
if #fresh == 0 then return 1 end

local sign, from, to = -1, tally.edge, reservation.edge
if from > to then sign, from, to = 1, to, from end
for _, row in ipairs(rows(times .. from .. '~', times .. to .. '~')) do count(sign, row:match(' (%d+) ')) end
tally.edge = reservation.edge

if reservation.exclusive then
  local seen = 0
  for _, id in ipairs(reservation.seen or {}) do
    if entryRow(id) then seen = seen + 1 end
  end
  if redis.call('ZLEXCOUNT', book, '[' .. entries, '(' .. entries .. '~') > seen then return 0 end
end
if reservation.most_calls and tally.calls > reservation.most_calls then return 0 end
if reservation.most_amount and tally.amount > reservation.most_amount then return 0 end

-- These are the first writes, so a Redis that is full refuses the whole reservation.
for _, entry in ipairs(fresh) do
  local figures = entry.at .. ' ' .. entry.amount .. ' '
  redis.call('ZADD', book, 0, entries .. entry.id .. ' ' .. figures .. (entry.note or ''), 0, times .. figures .. entry.id)
  if entry.at > tally.edge then count(1, entry.amount) end
end
tally.keep = math.max(tally.keep, reservation.window)
local oldest = string.format('%013.0f', math.max(reservation.now - tally.keep, 0))
for _, row in ipairs(rows(times, times .. oldest)) do drop(row:match('%S+$')) end
save()
if redis.call('PTTL', book) < tally.keep then redis.call('PEXPIRE', book, string.format('%.0f', tally.keep)) end
return 1
