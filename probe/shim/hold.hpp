#pragma once

#include <utility>

#include "base/file.hpp"
#include "model/capacity/capacity.hpp"
#include "model/oned/hold.hpp"
#include "probe/shim/call.hpp"

namespace sliceprobe {

/// Where a host keeps its token and its memory. That is outside the tree, which each copy replaces.
class Shelf {
public:
    virtual ~Shelf() = default;

    /// Empty for a file that is absent or cannot be read.
    virtual std::string read(const char* name) const = 0;
    // Each of these either succeeds whole or throws.
    virtual void write(const char* name, const std::string& text) = 0;
    virtual void remove(const char* name) = 0;
};

/// A host's files in the private folder of the user who runs the probes.
class HomeShelf : public Shelf {
public:
    explicit HomeShelf(const ShimCall& call);

    /// Keeps other reports from changing the files for as long as the result lives.
    static Descriptor lock();

    std::string read(const char* name) const override;
    void write(const char* name, const std::string& text) override;
    void remove(const char* name) override;

private:
    std::string path_of(const char* name) const { return start_ + '.' + name + ".json"; }

    std::string start_;
};

/// Decides which of a host's nodes are open; see `Confirmation`. It survives any failed write.
class Hold {
public:
    /// `delivered` is the confirmation in the host's copy of the tree, if that is whole.
    Hold(Shelf& shelf, std::optional<Confirmation> delivered, bool timer_has_run);

    const Memory& memory() const { return memory_; }
    /// The `answer_to` that confirmation. Empty without one.
    const std::string& answer() const { return answer_; }

    /// The kernel keeps no time with its count of kills, so the host notes when it has changed.
    void count_kills(std::uint64_t kills, std::chrono::sys_seconds now) {
        if (std::exchange(memory_.kills, kills) != kills) memory_.killed_at = now;
    }
    /// Takes note of the host's present shape, and changes no file.
    void look_at(const Host& host, const Capacity& capacity, std::chrono::sys_seconds now);
    /// Must come before that shape is reported. It throws if a token for another shape cannot be deleted.
    void commit();

    /// Empty while the host has none for its shape.
    const std::string& token() const { return token_.value; }
    /// True until a confirmation shows that oned has a report of this shape.
    bool awaits_word() const;
    bool opens(unsigned node) const;
    /// Why a file could not be written. Empty on a host that needs no confirmation.
    const std::string& trouble() const { return trouble_; }

    /// Takes the memory off each node that is not open, and returns those that had any.
    NodeSet close_nodes(Capacity& capacity) const;

private:
    void keep(const char* name, const std::string& text);

    Shelf& shelf_;
    std::optional<Confirmation> delivered_;
    std::string answer_;
    Memory stored_;
    Memory memory_;
    Token token_;
    CpuSet reserved_;
    std::string trouble_;
};

}  // namespace sliceprobe
