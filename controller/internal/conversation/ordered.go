package conversation

import "container/list"

// ordered holds values by id, oldest first. Finding, adding and removing one take constant time.
type ordered[T any] struct {
	byID  map[string]*list.Element
	order list.List
}

// get gives nil for an id that is not there.
func (o *ordered[T]) get(id string) *T {
	if element := o.byID[id]; element != nil {
		return element.Value.(*T)
	}
	return nil
}

// add puts value last, in place of any other with the id.
func (o *ordered[T]) add(id string, value *T) {
	if o.remove(id); o.byID == nil {
		o.byID = map[string]*list.Element{}
	}
	o.byID[id] = o.order.PushBack(value)
}

// remove gives what it removed, or nil.
func (o *ordered[T]) remove(id string) *T {
	element := o.byID[id]
	if element == nil {
		return nil
	}
	delete(o.byID, id)
	return o.order.Remove(element).(*T)
}

func (o *ordered[T]) all() (values []*T) {
	for element := o.order.Front(); element != nil; element = element.Next() {
		values = append(values, element.Value.(*T))
	}
	return values
}

// newest gives at most n values, newest first.
func (o *ordered[T]) newest(n int) (values []*T) {
	for element := o.order.Back(); element != nil && len(values) < n; element = element.Prev() {
		values = append(values, element.Value.(*T))
	}
	return values
}
