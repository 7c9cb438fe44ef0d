# frozen_string_literal: true

# Makes the updates in FILE over one connection to oned. slicectl holds this text, and runs it as ONEHOST FILE TIMEOUT.
# Each release of OpenNebula finds its gems in another way, so `onehost` is run up to its --version.
# oned closes a connection after some calls, so a call that is lost at once is made again. One that hangs
# gets a quarter of the time, so that a host which oned has locked does not hold up the others.
command, file, timeout = ARGV.dup
clock = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }
stop = clock.call + timeout.to_f / 2
ARGV.replace(['--version'])
begin
  load command
rescue SystemExit
  puts
end
connect = -> { OpenNebulaHelper::OneHelper.get_client({ timeout: (timeout.to_f / 4).ceil }, true) }
client = connect.call
lost = ->(result) { OpenNebula.is_error?(result) && result.errno >= OpenNebula::Error::EXML_RPC_CALL }
lost_in_a_row = 0
File.read(file).split("\0", -1)[0...-1].each_slice(3) do |kind, id, attributes|
  start = clock.call
  result = client.call(kind + '.update', id.to_i, attributes, 1)
  if lost.call(result)
    client = connect.call
    result = client.call(kind + '.update', id.to_i, attributes, 1) if clock.call - start < 1
  end
  cause = OpenNebula.is_error?(result) && result.message.split.join(' ')
  puts "@#{lost.call(result) ? 'unanswered' : cause ? 'refused' : 'made'} #{cause || ''}"
  lost_in_a_row = lost.call(result) ? lost_in_a_row + 1 : 0
  break if lost_in_a_row == 3 || clock.call > stop
end
