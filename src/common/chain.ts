/** A value's place in a `Chain`. */
export interface Link<T> {
  readonly value: T;
  previous?: Link<T>;
  next?: Link<T>;
}

/**
 * An ordered collection for what comes and goes with every call. A `Set` would do, but the tables
 * that it outgrows keep their values from the young generation's collector, which costs a quick call
 * a tenth of its time.
 */
export class Chain<T> implements Iterable<T> {
  size = 0;
  private head?: Link<T>;
  private tail?: Link<T>;

  get first(): T | undefined {
    return this.head?.value;
  }

  add(value: T): Link<T> {
    const link: Link<T> = { value, previous: this.tail, next: undefined };
    if (this.tail) this.tail.next = link;
    else this.head = link;
    this.size++;
    return (this.tail = link);
  }

  /** Safe to repeat. */
  delete(link: Link<T>): void {
    const { previous, next } = link;
    if (!previous && this.head !== link) return;
    if (previous) previous.next = next;
    else this.head = next;
    if (next) next.previous = previous;
    else this.tail = previous;
    link.previous = link.next = undefined;
    this.size--;
  }

  /** A copy of the first values, so the chain may change while they are dealt with. */
  take(count: number): T[] {
    const values = [];
    for (let link = this.head; link && values.length < count; link = link.next)
      values.push(link.value);
    return values;
  }

  [Symbol.iterator](): Iterator<T> {
    return this.take(Infinity).values();
  }
}
