#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace vqood {

/// Keeps the most recently used values whose costs add up to a capacity. Safe to share.
template <class Key, class Value>
class LruCache {
 public:
  using Pointer = std::shared_ptr<const Value>;
  using Cost = std::size_t (*)(const Value&);

  LruCache(std::size_t capacity, Cost cost) : capacity_(capacity), cost_(cost) {}

  /// On a miss `make` runs outside the lock, so two threads may both make one value.
  template <class Make>
  Pointer get(const Key& key, const Make& make) {
    if (Pointer held = find(key)) return held;
    Pointer made = std::make_shared<const Value>(make());
    insert(key, made);
    return made;
  }

 private:
  using Entries = std::list<std::pair<Key, Pointer>>;

  Pointer find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto place = places_.find(key);
    if (place == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, place->second);
    return place->second->second;
  }

  void insert(const Key& key, const Pointer& value) {
    const std::scoped_lock lock(mutex_);
    if (places_.contains(key)) return;
    places_.emplace(key, entries_.emplace(entries_.begin(), key, value));
    used_ += cost_(*value);
    while (used_ > capacity_) {
      used_ -= cost_(*entries_.back().second);
      places_.erase(entries_.back().first);
      entries_.pop_back();
    }
  }

  std::size_t capacity_;
  Cost cost_;
  std::mutex mutex_;
  Entries entries_;  ///< The most recently used first.
  std::map<Key, typename Entries::iterator> places_;
  std::size_t used_ = 0;
};

}  // namespace vqood
