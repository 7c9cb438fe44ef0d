# frozen_string_literal: true

# Runs a host's system probes now, and sends the result as the agent would at its next period.
# The watcher starts it as DRIVER HYPERVISOR HOST_ID HOST_NAME, with the runner's XML on standard input.
# The agent can also be asked with SIGUSR1, but that kills one older than 7.0.2, and any in its first round.

require 'open3'
require_relative '../lib/monitord_client'

driver, *arguments = ARGV
xml = $stdin.read
# REXML is a gem that a host may have only on the agent's own load path, and these elements are plain text.
setting = ->(name) { xml[%r{<#{name}>(?:<!\[CDATA\[)?(.*?)(?:\]\]>)?</#{name}>}m, 1].to_s.strip }

folder = File.expand_path("../#{driver}-probes.d/host/system", __dir__)
report = Dir.children(folder).sort.map do |name|
  path = File.join(folder, name)
  next '' unless File.file?(path) && File.executable?(path)

  output, status = Open3.capture2(path, *arguments, stdin_data: xml, binmode: true)
  # A failure that is sent puts the host in ERROR. That is left to the agent.
  exit 1 unless status.success?
  output
end

address = setting.call('MONITOR_ADDRESS')
address = ENV.fetch('SSH_CLIENT').split.first if address == 'auto'
pem = setting.call('PUBKEY')[/-+BEGIN RSA PUBLIC KEY-+([^-]*)-+END/, 1]
key = pem && OpenSSL::PKey::RSA.new(pem.unpack1('m'))
port = xml[%r{<NETWORK>.*?<PORT>\D*(\d+)}m, 1]
MonitorClient.new(address, port, arguments[1], pubkey: key).system_host_udp(true, report.join.strip)
