#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>
#include <string>
#include <vector>

namespace sliceprobe {

/// The kernel's list form of ascending ids: `0-10,14`.
std::string range_list(std::span<const unsigned> ids);
/// Every id spelled out: `0,1,2`.
std::string comma_list(std::span<const unsigned> ids);

/// An ordered set of CPUs or of nodes. `Kind` keeps the two apart.
template <class Kind>
class IdSet {
public:
    static constexpr unsigned max_id = Kind::max_id;

    IdSet() = default;
    IdSet(std::initializer_list<unsigned> ids) : IdSet(std::vector<unsigned>(ids)) {}
    explicit IdSet(std::vector<unsigned> ids) : ids_(std::move(ids)) {
        if (!std::is_sorted(ids_.begin(), ids_.end())) std::sort(ids_.begin(), ids_.end());
        ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
    }

    auto begin() const { return ids_.begin(); }
    auto end() const { return ids_.end(); }
    bool empty() const { return ids_.empty(); }
    std::size_t size() const { return ids_.size(); }
    unsigned lowest() const { return ids_.front(); }
    unsigned highest() const { return ids_.back(); }
    bool contains(unsigned id) const { return std::binary_search(begin(), end(), id); }

    /// Quick where the two are equal, as the CPUs of a slice and of its unpinned threads are.
    bool includes(const IdSet& other) const {
        return other.size() <= size() &&
               (other == *this || std::ranges::all_of(other, [&](unsigned id) { return contains(id); }));
    }

    /// Quick when ids arrive in ascending order.
    void insert(unsigned id) {
        const auto at = std::lower_bound(ids_.begin(), ids_.end(), id);
        if (at == ids_.end() || *at != id) ids_.insert(at, id);
    }

    template <class Predicate>
    IdSet where(Predicate keep) const {
        IdSet kept;
        kept.ids_.reserve(size());
        std::copy_if(begin(), end(), std::back_inserter(kept.ids_), keep);
        return kept;
    }

    // & and - visit only the ids of the left side, so put the smaller set there.
    IdSet operator&(const IdSet& other) const {
        return where([&](unsigned id) { return other.contains(id); });
    }
    IdSet operator-(const IdSet& other) const {
        return where([&](unsigned id) { return !other.contains(id); });
    }
    IdSet operator|(const IdSet& other) const {
        IdSet both;
        std::set_union(begin(), end(), other.begin(), other.end(), std::back_inserter(both.ids_));
        return both;
    }
    bool operator==(const IdSet&) const = default;

    std::string ranges() const { return range_list(ids_); }
    std::string commas() const { return comma_list(ids_); }

private:
    std::vector<unsigned> ids_;
};

// Linux can be built for at most 8192 CPUs and 1024 nodes.
struct CpuKind {
    static constexpr unsigned max_id = 65535;
};
struct NodeKind {
    static constexpr unsigned max_id = 4095;
};
using CpuSet = IdSet<CpuKind>;
using NodeSet = IdSet<NodeKind>;

}  // namespace sliceprobe
